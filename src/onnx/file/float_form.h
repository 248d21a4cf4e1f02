// Running a quantised model in floating point.
#pragma once

#include "onnx/file/model_file.h"

namespace detector::onnx {

/// An operator with this attribute has its result clipped, from 0 up to the attribute's value: 6 or infinity.
constexpr const char* kClipAttribute = "detector.clip";

/// Dequantises the weights, drops the rounding of all other tensors, and puts standard operators in the place of
/// integer ones. Positions of operators stay. Returns whether there was anything to change. Throws Error.
bool to_float_form(ModelFile& model);

}  // namespace detector::onnx
