#include "server/status.h"

#include <map>

#include "base/text.h"
#include "io/escape.h"
#include "vision/draw.h"

namespace detector::server {
namespace {

const char* state_name(const video::Playback& playback) {
  if (playback.ended) return "ended";
  const video::FeedState state = playback.feed.state();
  if (playback.totals.rate.frames() == 0) return "connecting";
  return state == video::FeedState::reconnecting ? "reconnecting" : "playing";
}

std::string by_name(const ClassCounts& counts, const std::vector<std::string>& names) {
  std::map<std::string, std::int64_t> sums;  // Classes may share a name.
  for (const auto& [id, count] : counts) {
    if (!is_hidden_class(names.at(id))) sums[names[id]] += count;
  }
  std::string members;
  for (const auto& [name, count] : sums)
    members += concat(members.empty() ? "" : ", ", io::json_string(name), ":", count);
  return "{" + members + "}";
}

}  // namespace

std::string status_json(const video::Playback& playback, const std::vector<std::string>& names) {
  ClassCounts objects;
  for (const Detection& detection : playback.detections) {
    const std::vector<ClassScore> scores = shown_scores(detection, names);
    if (!scores.empty()) ++objects[scores.front().class_id];
  }
  std::string lines;
  for (const LineCounts& line : playback.counter.counts().lines) {
    lines += concat(lines.empty() ? "" : ", ", "{\"forward\":", by_name(line.forward, names),
                    ", \"backward\":", by_name(line.backward, names), "}");
  }
  std::string zones;
  for (const ZoneCounts& zone : playback.counter.counts().zones) {
    zones += concat(zones.empty() ? "" : ", ", "{\"inside\":", by_name(zone.inside, names),
                    ", \"entered\":", by_name(zone.entered, names), "}");
  }
  const video::Totals& totals = playback.totals;
  return concat("{\"source\":", playback.source, ", \"name\":", io::json_string(playback.name()), R"(, "state":")",
                state_name(playback), R"(", "fps":)", fixed(totals.rate.recent(), 1),
                ", \"frames\":", totals.rate.frames(), ", \"dropped\":", totals.dropped,
                ", \"reconnections\":", totals.reconnections, ", \"objects\":", by_name(objects, names),
                ", \"lines\":[", lines, "], \"zones\":[", zones, "]}");
}

}  // namespace detector::server
