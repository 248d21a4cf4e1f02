// The figures of a running demo, for people and for monitors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "server/http/message.h"
#include "video/playback.h"

namespace detector::server {

/// By name, which classes may share.
using NamedCounts = std::map<std::string, std::int64_t>;

struct PlaceStatus {
  std::string name;    ///< May be empty.
  NamedCounts first;   ///< Forward over a line, or inside a zone.
  NamedCounts second;  ///< Backward over a line, or having entered a zone.
};

/// A plain value, so that a copy can go to another thread.
struct SourceStatus {
  std::size_t source = 0;
  std::string name;
  std::string state;
  video::Totals totals;
  NamedCounts objects;
  std::vector<PlaceStatus> lines;
  std::vector<PlaceStatus> zones;
};

SourceStatus status_of(const video::Playback& playback, const std::vector<std::string>& names);

Reply status_reply(const std::vector<SourceStatus>& sources);
Reply health_reply(const std::vector<SourceStatus>& sources);
Reply metrics_reply(const std::vector<SourceStatus>& sources);

}  // namespace detector::server
