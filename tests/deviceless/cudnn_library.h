// One cuDNN's functions, by name: the real library's or the double's.
#pragma once

#include <cudnn.h>

#include <functional>

namespace detector::deviceless {

using Cudnn = std::function<void*(const char* name)>;

/// DETECTOR_CUDNN(library, cudnnGetVersion)()
#define DETECTOR_CUDNN(library, function) reinterpret_cast<decltype(&(function))>((library)(#function))

}  // namespace detector::deviceless
