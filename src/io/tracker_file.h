// A tracker's YAML file, as Ultralytics reads it.
#pragma once

#include <string>

#include "vision/byte_track.h"

namespace detector::io {

/// The file must have `tracker_type: bytetrack`. A setting that it lacks keeps its default. Other keys are ignored,
/// since files are often copied from other trackers, unless one may be a missing setting misspelt. Throws Error.
ByteTrackOptions read_tracker_file(const std::string& path);

}  // namespace detector::io
