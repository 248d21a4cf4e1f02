// The sliding windows of ONNX's convolutions and pools. These functions throw Unfit.
#pragma once

#include "graph/window.h"
#include "onnx/file/model_file.h"

namespace detector::onnx {

/// Of a Conv or a pool whose input is N × C × H × W. `weights` is a Conv's shape of weights, and empty for a pool. With
/// ceil_mode, the border after an axis takes in the last window.
Window window_of(const Operator& op, const Integers& input, const Integers& weights);

/// Of a ConvTranspose: the window of the convolution whose output is its input.
Window transposed_window_of(const Operator& op, const Integers& input, const Integers& weights);

}  // namespace detector::onnx
