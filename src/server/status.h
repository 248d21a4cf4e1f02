// The figures behind /view.
#pragma once

#include <string>
#include <vector>

#include "video/playback.h"

namespace detector::server {

/// One object of the array `sources` at /status.
std::string status_json(const video::Playback& playback, const std::vector<std::string>& names);

}  // namespace detector::server
