// Small formulas, spelled in ONNX's operators.
#pragma once

#include "graph/activation.h"
#include "onnx/document.h"

namespace detector::onnx {

Value apply_activation(Document& to, Activation activation, Value x);

/// factor·x + offset
Value scale_and_shift(Document& to, Value x, float factor, float offset = 0);

Value slice(Document& to, Value x, int axis, int first, int count);
Value reshape(Document& to, Value x, const Integers& dims);
Value join(Document& to, std::vector<Value> parts, int axis);

}  // namespace detector::onnx
