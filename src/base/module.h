// Our own modules, each of which links a heavy library so that nothing else has to.
#pragma once

#include <string>

namespace detector {

/// For "OpenCV": loads libdetector_opencv.so, and returns what its function detector_opencv_module gives. That is a
/// table whose first member is an int, which must equal `version`. Throws Error, which names Debian's `package`.
const void* load_module(const std::string& library, const std::string& package, int version);

}  // namespace detector
