// The figures behind /view.
#pragma once

#include <string>
#include <vector>

#include "cli/demo/playback.h"

namespace detector::cli {

/// One object of the array `sources` at /status.
std::string status_json(const Playback& playback, const std::vector<std::string>& names);

}  // namespace detector::cli
