// The size that a run's videos share, for a model that can fit its input to them.
#pragma once

#include <optional>
#include <vector>

#include "engine/sizing.h"
#include "video/feed.h"

namespace detector::video {

/// That of the first frames, if all inputs agree on it and it can be had soon. The inputs that play first are opened
/// for it, and stay open in Input::opened. Of those that wait their turn, only files are looked at. An input's failure
/// is left for its Feed to report.
std::optional<PictureSize> common_frame_size(std::vector<Input>& inputs);

}  // namespace detector::video
