// Running a quantised model in floating point.
#pragma once

#include "onnx/file/model_file.h"

namespace detector::onnx {

/// Dequantises the weights, drops the rounding of all other tensors, and puts standard operators in the place of
/// integer ones. Positions of operators stay. Returns whether there was anything to change. Throws Error.
bool to_float_form(ModelFile& model);

}  // namespace detector::onnx
