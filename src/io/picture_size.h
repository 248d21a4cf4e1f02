// The size that a run's pictures share, for a model that can fit its input to them.
#pragma once

#include <optional>

#include "engine/sizing.h"
#include "io/path_list.h"

namespace detector::io {

/// The upright size, from the files' headers. Nothing if the sizes differ, or if there is a pipe among the files, or if
/// they are too many to look at before the run. A file that is no picture does not count. Throws Error.
std::optional<PictureSize> common_picture_size(const PathList& paths);

}  // namespace detector::io
