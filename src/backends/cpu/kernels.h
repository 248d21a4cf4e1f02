// What the kernels of one instruction set offer. They only compute: the steps decide on blocks, memory and threads.
//
// Channels are innermost, and strides count values from one pixel to the next. Kernels work in whole vectors, so they
// read and write up to the next multiple of `lanes` channels; what the spare lanes hold never reaches a real one.
//
// Products multiply 32-bit words. A word is one float, or in 16-bit arithmetic a pair of channels; both are passed as
// `float`. kernels/quantize.h explains how pairs are made and scaled.
#pragma once

#include <cstddef>
#include <cstdint>

#include "graph/activation.h"

namespace detector::cpu {

/// How a tensor's values lie in memory.
enum class Storage : std::uint8_t { fp32, fp16 };

/// An activation as kernels take it. ReLU and leaky ReLU are `linear` with a negative slope other than 1.
struct FusedActivation {
  Activation activation = Activation::linear;
  float negative_slope = 1;
  const float* spline = nullptr;  ///< In `half` it may stand in for the activation: [power][piece].
};

/// A spline is one cubic for each stretch of x that rounds to the same multiple of the step. Those for −16 to 15 steps
/// are numbered modulo 32, and the two at the ends go on for ever. Only tables of 16 lanes take one, as two of their
/// vectors hold a coefficient of every piece.
constexpr int kSplinePieces = 32;
constexpr int kSplinePowers = 4;
constexpr float kSplineStep = 0.75F;

/// activation(sum) + residual, and then a leaky ReLU of the final slope. The default changes nothing.
struct Epilogue {
  FusedActivation first;
  const void* residual = nullptr;  ///< Stored and laid out as the output, but for its stride.
  std::ptrdiff_t residual_stride = 0;
  float final_slope = 1;
};

/// out[row][filter] = epilogue(start[row][filter] + Σ source(segment, row)[k] · weights[segment][k][filter])
struct Product {
  /// If `gathered`, a row's run of inputs starts at sources[segment·stride + row] + first_channel;
  /// if not, at sources[segment] + row·stride + first_channel. Pairs are never gathered.
  const float* const* sources = nullptr;
  bool gathered = false;
  std::ptrdiff_t stride = 0;
  int first_channel = 0;
  int segments = 1;
  int depth = 0;  ///< The words of each run.
  int rows = 0;
  int filters = 0;
  const float* weights = nullptr;     ///< [panel][segment][k][filter in panel]; the last panel may be narrower.
  bool cold = false;                  ///< Whether weights and residuals are far enough away to be worth prefetching.
  const float* row_scales = nullptr;  ///< With pairs, Σ is multiplied by its row's scale and by its filter's.
  const float* filter_scales = nullptr;
  const float* start = nullptr;  ///< Earlier sums, or the bias with a stride of 0.
  std::ptrdiff_t start_stride = 0;
  void* out = nullptr;
  std::ptrdiff_t out_stride = 0;
  Storage storage = Storage::fp32;  ///< Of `out`.
  Epilogue epilogue;
  const void* upcoming = nullptr;  ///< Inputs to fetch meanwhile.
  std::ptrdiff_t upcoming_bytes = 0;
};

/// Turns rows of values into rows of pairs, each row with a scale of its own.
struct Quantization {
  const void* in = nullptr;
  std::ptrdiff_t in_stride = 0;
  Storage storage = Storage::fp32;  ///< Of `in`.
  int rows = 0;
  int channels = 0;
  const float* gains = nullptr;  ///< What each channel is multiplied by first.
  float* words = nullptr;        ///< Half as many for each row as it has channels in whole vectors.
  std::ptrdiff_t word_stride = 0;
  float* scales = nullptr;
  /// If set, rows go to Winograd's groups instead: to words + word_offsets[row] and scales + scale_offsets[row].
  const std::int32_t* word_offsets = nullptr;
  const std::int32_t* scale_offsets = nullptr;
};

/// One panel of weights, for at most one sum's channels, on its way to pairs.
struct WeightPanel {
  const float* values = nullptr;  ///< [channel][tap][filter]
  int channels = 0;               ///< Whole vectors, as is the width.
  int width = 0;
  const float* gains = nullptr;  ///< What each channel's weights are divided by first.
  int winograd_step = 0;  ///< 0 for a single tap. Otherwise there are nine, which will go through Winograd's transform.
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
  int group = 1;                   ///< The channels that each output sums over, one in each pass.
  const float* weights = nullptr;  ///< For each vector of channels: the bias, then [pass][y][x].
  float* out = nullptr;
  std::ptrdiff_t out_stride = 0;
  float negative_slope = 1;  ///< Of a leaky ReLU on the outputs.
};

/// One output row of a pool. The rows under the window are all inside the input.
struct PoolRow {
  const void* in = nullptr;
  std::ptrdiff_t in_stride = 0;
  int in_width = 0;
  int rows = 0;
  int size = 0;  ///< This, `step` and `before` are the window along the row.
  int step = 0;
  int before = 0;
  bool mean = false;
  int width = 0;  ///< Of the output.
  int channels = 0;
  void* out = nullptr;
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
constexpr int kGroupRows = 6;           ///< The points that are multiplied at once.
constexpr int kChunk = 16;              ///< The words of one point that lie together: a cache line.
constexpr int kDepthStep = kChunk / 2;  ///< Every sum is a multiple of this many words long.
/// Weights are transformed two rows of matrices at a time: rows 0 and 5, then 1 and 2, then 3 and 4. Matrices are
/// numbered in that order.
constexpr int kBands = 3;
constexpr int kBandMatrices = kMatrices / kBands;

/// Up to kGroupRows points that share a matrix. Its inputs are [chunk][row][word] and its sums [row][filter in
/// panel].
struct Group {
  std::int32_t matrix = 0;
  std::int32_t rows = 0;
};

/// At stride 1 the weight transform takes the middle taps, along each side, times √2.
constexpr float kMiddleTapFactor = 1.41421356F;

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
  const void* in = nullptr;
  std::ptrdiff_t stride = 0;
  int height = 0;
  int width = 0;
  int top = 0;  ///< The borders.
  int left = 0;
  int channels = 0;
  int padded_channels = 0;  ///< Up to which each point is filled with zeros.
  const float* zeros = nullptr;
  float* out = nullptr;
  std::ptrdiff_t chunk_stride = 0;  ///< From one chunk of a point to its next.
  /// If set, it replaces each tile's `inputs`, and `out` moves on by `tile_stride` from one tile to the next.
  const std::int32_t* offsets = nullptr;
  std::ptrdiff_t tile_stride = 0;
};

struct OutputTransform {
  int step = 1;
  const Tile* tiles = nullptr;
  int tile_count = 0;
  const float* sums = nullptr;
  int filters = 0;                ///< At most one panel.
  const float* scales = nullptr;  ///< For each filter; never negative.
  const float* bias = nullptr;
  Epilogue epilogue;
  bool pooled = false;  ///< Write only the maximum of each 2×2 outputs.
  int width = 0;        ///< Of what is written.
  void* out = nullptr;
  std::ptrdiff_t out_stride = 0;
};

/// From [word][tap][filter] to one band of [matrix][word][filter], for at most one panel of filters.
struct WeightTransform {
  int step = 1;
  int band = 0;
  const float* taps = nullptr;
  int depth = 0;
  int filters = 0;
  float* matrices = nullptr;  ///< The band's first.
  std::ptrdiff_t matrix_stride = 0;
};

struct Multiplication {
  const Group* groups = nullptr;
  int group_count = 0;
  const float* inputs = nullptr;
  std::ptrdiff_t group_stride = 0;
  const float* scales = nullptr;  ///< Of pairs: [group][row].
  int depth = 0;
  int filters = 0;                 ///< At most one panel.
  const float* weights = nullptr;  ///< [matrix][word][filter], from `first_matrix` on.
  int first_matrix = 0;
  std::ptrdiff_t matrix_stride = 0;
  float* sums = nullptr;
  std::ptrdiff_t sum_stride = 0;
  bool resume = false;              ///< Add to what `sums` holds.
  const float* upcoming = nullptr;  ///< Weights to fetch meanwhile.
  std::ptrdiff_t upcoming_floats = 0;
};

}  // namespace winograd

constexpr int kWidestPanel = 64;

/// The kernels that multiply, in one kind of arithmetic.
struct ProductKernels {
  void (*multiply)(const Product& product);
  /// Both null if the arithmetic is too coarse for Winograd's method.
  void (*winograd_weights)(const winograd::WeightTransform& transform);
  void (*winograd_multiply)(const winograd::Multiplication& multiplication);
};

/// The kernels that read or write a tensor, for one storage type.
struct TensorKernels {
  /// From the tensor to floats.
  void (*widen)(const void* in, std::ptrdiff_t in_stride, float* out, std::ptrdiff_t out_stride, int rows,
                int channels);
  /// From floats to the tensor, which may be in the same place, through the epilogue.
  void (*finish)(const Epilogue& epilogue, const float* in, std::ptrdiff_t in_stride, void* out,
                 std::ptrdiff_t out_stride, int rows, int channels);
  void (*pool)(const PoolRow& row);
  void (*winograd_input)(const winograd::InputTransform& transform, const winograd::Tile* tiles, int count);
  void (*winograd_output)(const winograd::OutputTransform& transform);
};

/// What one width of vectors offers.
struct Kernels {
  const char* name;
  int lanes;
  int panel;  ///< The filters of one register tile.

  ProductKernels products;  ///< In FP32.
  TensorKernels fp32;
  TensorKernels fp16;  ///< All null without instructions that convert.
  void (*depthwise)(const DepthwiseRow& row);
  void (*attend)(const AttentionPanel& panel);
  /// From planes to packed pixels, with no spare lanes.
  void (*interleave)(const float* planes, std::ptrdiff_t plane_stride, int channels, int pixels, float* out);
  /// From pixels to planes. Returns whether all the values are finite.
  bool (*deinterleave)(const float* in, std::ptrdiff_t stride, int channels, int pixels, float* planes,
                       std::ptrdiff_t plane_stride);
};

/// 16-bit arithmetic, with the lanes and the panel of one of the tables above.
struct PairKernels {
  const char* name;
  const char* format;  ///< Of each half of a pair: "int16" or "fp16".
  int most_channels;   ///< Of one sum.
  float speed_up;      ///< Of its multiply-adds over those in FP32.

  ProductKernels products;
  void (*quantize)(const Quantization& quantization);
  /// Raises each filter's scale to the least at which no sum over this panel can overflow.
  void (*fit_scales)(const WeightPanel& panel, float* scales);
  /// Writes [word][tap][filter].
  void (*quantize_weights)(const WeightPanel& panel, const float* scales, float* words);
};

// For what has no vector form. These are compiled once, for the baseline.
void activate_each(Activation activation, float* values, int count);
void widen_each(const std::uint16_t* halves, float* values, int count);
void narrow_each(const float* values, std::uint16_t* halves, int count);

}  // namespace detector::cpu
