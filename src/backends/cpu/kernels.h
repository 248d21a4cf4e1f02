// What the kernels of one instruction set offer. They only compute: the steps decide on blocks, memory and threads.
//
// Channels are innermost, and strides count floats from one pixel to the next. Kernels work in whole vectors, so they
// read and write up to the next multiple of `lanes` channels; what the spare lanes hold never reaches a real one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/activation.h"

namespace detector::cpu {

/// An activation as kernels take it. One that merely scales negative values is `linear` with a kink.
struct Curve {
  Activation activation = Activation::linear;
  float kink = 0;  ///< The slope below zero, less 1.
};

/// curve(sum) + residual, and then the final kink. The default changes nothing.
struct Epilogue {
  Curve curve;
  const float* residual = nullptr;  ///< Laid out as the output, but for its stride.
  std::ptrdiff_t residual_stride = 0;
  float final_kink = 0;
};

/// out[row][filter] = epilogue(bias[filter] + Σ source(segment, row)[k] · weights[segment][k][filter])
struct Product {
  /// If `gathered`, a row's run of inputs starts at sources[segment·stride + row] + first_channel;
  /// if not, at sources[segment] + row·stride + first_channel.
  const float* const* sources = nullptr;
  bool gathered = false;
  std::ptrdiff_t stride = 0;
  int first_channel = 0;
  int segments = 1;
  int depth = 0;  ///< The length of each run.
  int rows = 0;
  int filters = 0;
  const float* weights = nullptr;  ///< [panel][segment][k][filter in panel]; the last panel may be narrower.
  bool cold = false;               ///< Whether weights and output are far enough away to be worth prefetching.
  const float* bias = nullptr;     ///< Without one, the sums go on from what `out` holds.
  float* out = nullptr;
  std::ptrdiff_t out_stride = 0;
  Epilogue epilogue;
  const float* upcoming = nullptr;  ///< Inputs to fetch meanwhile.
  std::ptrdiff_t upcoming_floats = 0;
};

constexpr int kLargestDepthwise = 7;

/// One output row of a depthwise convolution of size 3 or 5 and stride 1 or 2, of size 7 and stride 1, or of size 3 in
/// small groups.
struct DepthwiseRow {
  const float* rows[kLargestDepthwise] = {};  ///< The input rows under the window, with their borders.
  std::ptrdiff_t in_stride = 0;
  int size = 0;
  int step = 0;
  int width = 0;  ///< Of the output.
  int channels = 0;
  int span = 1;  ///< Above 1, each vector of outputs sums over the aligned run of that many channels that it lies in.
  const float* weights = nullptr;  ///< For each vector of channels: the bias, then [y][channel of the span][x].
  float* out = nullptr;
  std::ptrdiff_t out_stride = 0;
  Curve curve;
};

/// One output row of a pool. The rows under the window are all inside the input.
struct PoolRow {
  const float* in = nullptr;
  std::ptrdiff_t in_stride = 0;
  int in_width = 0;
  int rows = 0;
  int size = 0;  ///< This, `step` and `before` are the window along the row.
  int step = 0;
  int before = 0;
  bool mean = false;
  int width = 0;  ///< Of the output.
  int channels = 0;
  float* out = nullptr;
  std::ptrdiff_t out_stride = 0;
};

/// The keys whose scores are held at once, which leaves them in the first-level cache.
constexpr int kAttentionKeys = 60;

/// One head's softmax(scale·QKᵀ)·V, for at most one panel of queries. It writes no spare lanes.
struct AttentionPanel {
  const float* queries = nullptr;
  std::ptrdiff_t query_stride = 0;
  int query_count = 0;
  const float* keys = nullptr;
  std::ptrdiff_t key_stride = 0;
  int key_count = 0;
  int key_channels = 0;
  const float* values = nullptr;
  std::ptrdiff_t value_stride = 0;
  int value_channels = 0;
  float scale = 1;
  float* out = nullptr;
  std::ptrdiff_t out_stride = 0;
  float* scratch = nullptr;  ///< (key_channels + value_channels + kAttentionKeys) · panel floats.
};

/// Winograd's method for 3×3 windows turns the inputs of 4×4 outputs into points, multiplies each point by one of 36
/// matrices, and gets the outputs back. That takes 36 products at stride 1 and 81 at stride 2, instead of 144.
namespace winograd {

constexpr int kOutputs = 4;
constexpr int kMatrixSide = 6;
constexpr int kMatrices = kMatrixSide * kMatrixSide;
/// The inputs along one side of a tile, and as many points.
template <int Step>
constexpr int kSide = (kOutputs - 1) * Step + 3;
constexpr int kTaps = 9;
constexpr int kGroupRows = 6;  ///< The points that are multiplied at once.
constexpr int kChunk = 16;     ///< The channels of one point that lie together: a cache line.

/// Up to kGroupRows points that share a matrix. Its inputs are [chunk][row][channel] and its sums [row][filter in
/// panel].
struct Group {
  std::int32_t matrix = 0;
  std::int32_t rows = 0;
};

struct Tile {
  int y = 0;  ///< Of its first output.
  int x = 0;
  int height = 0;  ///< Less than 4 at the far edges, where a tile needs fewer points.
  int width = 0;
  const std::int32_t* inputs = nullptr;  ///< Where each point's input goes; those not needed go to a spare group.
  const std::int32_t* sums = nullptr;    ///< Where each point's sum is; those not needed are in a group of zeros.
};

struct InputTransform {
  int step = 1;
  const float* in = nullptr;
  std::ptrdiff_t stride = 0;
  int height = 0;
  int width = 0;
  int top = 0;  ///< The borders.
  int left = 0;
  int channels = 0;
  const float* zeros = nullptr;
  float* out = nullptr;
};

struct OutputTransform {
  int step = 1;
  const Tile* tiles = nullptr;
  int tile_count = 0;
  const float* sums = nullptr;
  int filters = 0;  ///< At most one panel.
  const float* bias = nullptr;
  Epilogue epilogue;
  bool pooled = false;  ///< Write only the maximum of each 2×2 outputs.
  int width = 0;        ///< Of what is written.
  float* out = nullptr;
  std::ptrdiff_t out_stride = 0;
};

/// Tiles whose inputs will soon be transformed.
struct UpcomingTiles {
  InputTransform transform;
  const Tile* tiles = nullptr;
  int count = 0;
};

struct Multiplication {
  const Group* groups = nullptr;
  int group_count = 0;
  const float* inputs = nullptr;
  std::ptrdiff_t group_stride = 0;
  int chunks = 0;
  int filters = 0;                 ///< At most one panel.
  const float* weights = nullptr;  ///< [matrix][channel][filter]
  std::ptrdiff_t matrix_stride = 0;
  float* sums = nullptr;
  std::ptrdiff_t sum_stride = 0;
  bool resume = false;              ///< Add to what `sums` holds.
  const float* upcoming = nullptr;  ///< Weights to fetch meanwhile.
  std::ptrdiff_t upcoming_floats = 0;
  const UpcomingTiles* next_tiles = nullptr;  ///< If any, their inputs are fetched meanwhile.
  const OutputTransform* next = nullptr;      ///< If it follows, its outputs and residuals are fetched too.
};

}  // namespace winograd

constexpr int kWidestPanel = 64;

struct Kernels {
  const char* name;
  int lanes;
  int panel;  ///< The filters of one register tile.

  void (*multiply)(const Product& product);
  void (*depthwise)(const DepthwiseRow& row);
  void (*pool)(const PoolRow& row);
  void (*attend)(const AttentionPanel& panel);
  void (*copy)(const float* in, std::ptrdiff_t in_stride, float* out, std::ptrdiff_t out_stride, int rows,
               int channels);
  /// From planes to packed pixels, with no spare lanes.
  void (*interleave)(const float* planes, std::ptrdiff_t plane_stride, int channels, int pixels, float* out);
  /// From pixels to planes. Returns whether all the values are finite.
  bool (*deinterleave)(const float* in, std::ptrdiff_t stride, int channels, int pixels, float* planes,
                       std::ptrdiff_t plane_stride);
  /// Applies the epilogue in place.
  void (*finish)(const Epilogue& epilogue, float* values, std::ptrdiff_t stride, int rows, int channels);

  /// From [channel][tap][filter] to [matrix][channel][filter], for at most one panel of filters.
  void (*winograd_weights)(int step, const float* taps, int channels, int filters, float* matrices,
                           std::ptrdiff_t matrix_stride);
  void (*winograd_input)(const winograd::InputTransform& transform, const winograd::Tile* tiles, int count);
  void (*winograd_multiply)(const winograd::Multiplication& multiplication);
  void (*winograd_output)(const winograd::OutputTransform& transform);
};

/// For the activations that have no vector form. It is compiled once, for the baseline.
void activate_each(Activation activation, float* values, int count);

}  // namespace detector::cpu
