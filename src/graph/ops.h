// The operations of a graph. A new one fails to compile wherever it is not yet handled.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/floats.h"
#include "detector/types.h"
#include "graph/activation.h"
#include "graph/shuffle.h"
#include "graph/window.h"

namespace detector {

struct Input {
  Shape shape;
};

struct Constant {
  Shape shape;
  Floats values;  ///< Channel-major.
};

/// final_activation(activation(scale·sum + bias) + residual). The residual is an optional second input, shaped as the
/// output. Borders are zero, and equal on both sides of an axis.
struct Conv {
  int filters = 1;
  int groups = 1;
  Window window;
  LazyFloats weights;  ///< [filters][input channels / groups][window.y.size][window.x.size]
  Floats scale;        ///< For each filter. Back ends multiply it in as they pack, so folding never copies the weights.
  Floats bias;         ///< For each filter.
  Activation activation = Activation::linear;
  Activation final_activation = Activation::linear;  ///< Linear unless there is a residual.
};

/// scale·input + bias, for each channel.
struct Affine {
  Floats scale;
  Floats bias;
};

struct Activate {
  Activation activation = Activation::linear;
};

/// u / (epsilon + Σu) over the channels of each pixel.
struct NormalizeChannels {
  enum class Kind {
    relu,         ///< u = max(x, 0)
    exp,          ///< u = eˣ
    shifted_exp,  ///< u = exp(x − the pixel's largest channel)
  };
  Kind kind = Kind::relu;
  float epsilon = 0;
};

/// Cells outside the input are skipped, not zero. Every window holds at least one cell, and dilation is 1.
struct Pool {
  enum class Kind { max, mean };
  Kind kind = Kind::max;
  Window window;
};

/// Channel c is the maximum of the input channels c, c + channels, c + 2·channels and so on.
struct ChannelMax {
  int channels = 1;
};

/// The channels of all inputs, in order. An input may repeat.
struct Concat {};

/// A run of channels.
struct Slice {
  int first = 0;
  int channels = 1;
};

/// activation(Σ weight·input), shaped as the first input. The others add into as many channels as both have.
struct Add {
  Floats weights;  ///< [input][output channel]; empty means all 1.
  Activation activation = Activation::linear;
};

/// activation(first · second). The second is shaped as the first, or C × 1 × 1, or 1 × H × W.
struct Multiply {
  Activation activation = Activation::linear;
};

/// Nearest neighbour.
struct Upsample {
  int factor = 2;
};

struct Shuffle {
  ShuffleKind kind = ShuffleKind::space_to_depth;
  int stride = 1;
};

/// Softmax of input / temperature within each of `groups` equal runs of the channel-major values.
struct Softmax {
  int groups = 1;
  float temperature = 1;
};

/// Multi-head attention among pixels: softmax(scale·QKᵀ)·V for each head. The inputs hold the queries, keys and values,
/// and may be one tensor. Pixels, counted row by row, fall into `areas` equal runs and attend only within their own.
/// The output has each head's `value_channels` in turn.
struct Attention {
  /// Head h has its channels of an input from first + h·head_stride on.
  struct Channels {
    int first = 0;
    int head_stride = 0;
  };
  int heads = 1;
  int key_channels = 1;  ///< Of one head; the queries have as many.
  int value_channels = 1;
  int areas = 1;
  float scale = 1;
  Channels queries;
  Channels keys;
  Channels values;
};

using Op = std::variant<Input, Constant, Conv, Affine, Activate, NormalizeChannels, Pool, ChannelMax, Concat, Slice,
                        Add, Multiply, Upsample, Shuffle, Softmax, Attention>;

/// Throws std::invalid_argument if the op does not fit its inputs: readers must check users' files before that.
Shape output_shape(const Op& op, const std::vector<Shape>& inputs);

/// "conv 3x3/2 mish"
std::string describe(const Op& op);

/// "255x13x13"
std::string describe(const Shape& shape);

}  // namespace detector
