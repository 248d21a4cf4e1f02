// 3×3 convolutions by Winograd's method, which needs 1/4 of the multiplies at stride 1 and 9/16 at stride 2.
#include <algorithm>
#include <array>
#include <memory>

#include "backends/cpu/convolutions.h"
#include "backends/cpu/winograd_tiles.h"

namespace detector::cpu {
namespace {

using winograd::kChunk;
using winograd::kGroupRows;
using winograd::kMatrices;
using winograd::kTaps;
using winograd::Tiling;

constexpr int kLeastChannels = 8;
constexpr int kMostSliceChannels = 256;

int transformed_weights(const ConvNode& node) { return kMatrices * round_up(node.in.c, kChunk) * node.out.c; }

/// Transformed weights are four times the size. Those of a large layer, or of a map so small that each would be read
/// for only a few tiles, stay compact. They are transformed piece by piece in every frame, which costs less than
/// reading them from memory would.
bool stays_compact(const ConvNode& node, const Caches& caches) {
  constexpr std::size_t kMostStoredPairs = std::size_t{128} * 256;  // More would swell the model, whatever the cache.
  constexpr std::size_t kMostSmallMapPairs = std::size_t{64} * 80;
  constexpr int kSmallMapTiles = 25;
  const std::size_t cached_pairs = caches.last_level_bytes / 2 / (kMatrices * sizeof(float));
  const std::size_t most_pairs =
      Tiling::count_tiles(node.out) <= kSmallMapTiles ? kMostSmallMapPairs : kMostStoredPairs;
  return static_cast<std::size_t>(node.in.c) * node.out.c > std::min(most_pairs, cached_pairs);
}

/// The floats of the second-level cache that stored weights leave if they stay there from block to block. Below zero,
/// each block has to fetch them again.
int room_beside_weights(const ConvNode& node, const Caches& caches) {
  return stays_compact(node, caches) ? -1 : caches.sixteenths(12) - transformed_weights(node);
}

/// The most tiles in a block.
int block_tiles(const ConvNode& node, int panel, const Caches& caches) {
  const int step = node.conv.window.x.stride;
  // Each block transforms compact weights again, so it is as large as its sums allow.
  if (stays_compact(node, caches)) return Tiling::kMostBlockTiles / step;
  const int channels = round_up(node.in.c, kChunk);
  const int group_points = winograd::tile_points(step) * kGroupRows;
  // Weights that can stay in the second-level cache must not be pushed out by a block's inputs and sums.
  const int room = room_beside_weights(node, caches);
  if (room >= 0) return std::clamp(room / (channels + panel) / group_points, 1, 4) * kGroupRows;
  // Otherwise the transformed inputs should stay there, while each weight serves a few groups. One tile more is better
  // than a further pass over the weights.
  return std::clamp(caches.sixteenths(8) / channels / group_points, step == 1 ? 3 : 2, 4) * kGroupRows + 1;
}

/// How a layer is cut up.
struct Cuts {
  Cuts(const ConvNode& node, const Kernels& kernels, int threads, const Caches& caches)
      : step(node.conv.window.x.stride),
        compact(stays_compact(node, caches)),
        weights_stay(room_beside_weights(node, caches) >= 0) {
    const std::ptrdiff_t tiles = Tiling::count_tiles(node.out);
    const int most_tiles = block_tiles(node, std::min(kernels.panel, node.out.c), caches);
    const auto least_blocks = static_cast<int>(divide_up<std::ptrdiff_t>(tiles, most_tiles));
    shared = threads > 1 && least_blocks < (compact ? 2 * threads : threads);
    blocks = shared ? least_blocks : count_parts(tiles, most_tiles, threads);

    // Panels are even, as a narrow one loads more for each product: 80 filters are 48 + 32 rather than 64 + 16.
    const int panels = std::max(divide_up(node.out.c, kernels.panel), shared ? divide_up(threads, blocks) : 1);
    panel = std::max(round_up(divide_up(node.out.c, panels), kernels.lanes),
                     std::min(2 * kernels.lanes, round_up(node.out.c, kernels.lanes)));

    const int channels = round_up(node.in.c, kChunk);
    const int piece_floats = caches.sixteenths(9) / kMatrices;  // Of each matrix, as all of a piece must stay cached.
    const int most_channels = compact ? std::max(2 * kChunk, piece_floats / panel) : kMostSliceChannels;
    slices = divide_up(channels, most_channels);
    slice_channels = round_up(divide_up(channels, slices), kChunk);
    // The extra lines keep the 36 streams of a transform out of each other's cache sets.
    group_stride = kGroupRows * slice_channels + kChunk;
    matrix_stride = slice_channels * panel + kChunk;
  }

  int step;
  bool compact;
  bool weights_stay;  ///< In the second-level cache, from one block to the next.
  bool shared;        ///< Too few blocks to go round: all are transformed first, and then threads share the filters.
  int blocks;
  int panel;
  int slices;  ///< Of the channels.
  int slice_channels;
  std::ptrdiff_t group_stride;
  std::ptrdiff_t matrix_stride;
};

class Layer {
 public:
  Layer(ProgramBuilder& builder, const ConvNode& node, std::optional<NodeId> pool)
      : in_(builder.use(node.input)),
        out_(builder.use(pool.value_or(node.id))),
        cuts_(node, builder.kernels(), builder.threads(), builder.caches()),
        panel_(cuts_.panel),
        tiling_(node.out, cuts_.step, cuts_.blocks, cuts_.group_stride, panel_),
        epilogue_(builder, node),
        window_(node.conv.window),
        pooled_(pool.has_value()) {
    pack(builder, node);
    builder.set_needed_flop(2 * tiling_.points() * node.in.c * node.out.c);
    builder.need_zeros(node.in.c);
    builder.need_scratch(sum_floats() + piece_floats() + (cuts_.shared ? 0 : block_floats()));
    if (cuts_.shared) shared_inputs_ = builder.temporary(blocks() * block_floats(), 2);
  }

  const Cuts& cuts() const { return cuts_; }
  int blocks() const { return tiling_.blocks(); }
  int panels() const { return divide_up(out_.shape.c, panel_); }

  /// Takes one of `parts` runs of the block's tiles.
  void transform(const Workspace& space, int index, const Range& slices, int parts = 1, int part = 0) const {
    const Tiling::Block block = tiling_.block(index);
    const Range tiles = part_of(block.count, parts, part);
    for (int slice = slices.start(); slice < slices.end; ++slice) {
      float* out = inputs_of(space, index) + slice * slice_floats();
      space.kernels.winograd_input(input_transform(space, slice * cuts_.slice_channels, channels_in(slice), out),
                                   block.tiles.data() + tiles.first, tiles.size());
    }
  }

  void multiply(const Workspace& space, int index, const Range& panels) const {
    const Tiling::Block block = tiling_.block(index);
    float* piece = space.scratch + sum_floats();
    winograd::Multiplication m;
    m.groups = block.layout->groups.data();
    m.group_count = static_cast<int>(block.layout->groups.size());
    m.group_stride = cuts_.group_stride;
    m.matrix_stride = cuts_.matrix_stride;
    m.sums = space.scratch;
    m.sum_stride = panel_;
    // The thread's next block is most likely the one after this.
    const bool more_blocks = !cuts_.shared && index + 1 < blocks();
    const Tiling::Block next_block = tiling_.block(more_blocks ? index + 1 : index);
    const winograd::UpcomingTiles next_tiles{input_transform(space, 0, in_.shape.c, nullptr), next_block.tiles.data(),
                                             next_block.count};
    std::fill_n(m.sums + static_cast<std::size_t>(m.group_count) * kGroupRows * panel_, panel_, 0.0F);

    for (int panel = panels.start(); panel < panels.end; ++panel) {
      const int filter = panel * panel_;
      m.filters = std::min(panel_, out_.shape.c - filter);
      const winograd::OutputTransform output{cuts_.step,
                                             block.tiles.data(),
                                             block.count,
                                             m.sums,
                                             m.filters,
                                             epilogue_.bias(space, filter),
                                             epilogue_.at(space, 0, filter),
                                             pooled_,
                                             out_.shape.w,
                                             space.at(out_) + filter,
                                             out_.stride};
      for (int slice = 0; slice < cuts_.slices; ++slice) {
        const float* packed = space.weights + weights_ + (panel * cuts_.slices + slice) * packed_floats();
        m.chunks = divide_up(channels_in(slice), kChunk);
        if (cuts_.compact)
          space.kernels.winograd_weights(cuts_.step, packed, m.chunks * kChunk, m.filters, piece, m.matrix_stride);
        m.weights = cuts_.compact ? piece : packed;
        const bool last = panel + 1 == panels.end && slice + 1 == cuts_.slices;
        m.upcoming = last && more_blocks ? space.weights + weights_ : packed + packed_floats();
        m.upcoming_floats = cuts_.weights_stay && index > 0 ? 0 : static_cast<std::ptrdiff_t>(packed_floats());
        m.next_tiles = last && more_blocks && cuts_.weights_stay ? &next_tiles : nullptr;
        m.inputs = inputs_of(space, index) + slice * slice_floats();
        m.resume = slice > 0;
        m.next = slice + 1 == cuts_.slices ? &output : nullptr;
        space.kernels.winograd_multiply(m);
      }
      space.kernels.winograd_output(output);
    }
  }

 private:
  winograd::InputTransform input_transform(const Workspace& space, int first_channel, int channels, float* out) const {
    return {cuts_.step,       space.at(in_) + first_channel,
            in_.stride,       in_.shape.h,
            in_.shape.w,      window_.y.before,
            window_.x.before, channels,
            space.zeros,      out};
  }

  int channels_in(int slice) const {
    return std::min(cuts_.slice_channels, in_.shape.c - slice * cuts_.slice_channels);
  }
  std::size_t slice_floats() const { return tiling_.most_groups() * cuts_.group_stride; }
  std::size_t block_floats() const { return cuts_.slices * slice_floats(); }
  std::size_t sum_floats() const {
    return round_up(static_cast<std::size_t>(tiling_.most_groups()) * kGroupRows * panel_, kCacheLineFloats);
  }
  std::size_t piece_floats() const { return cuts_.compact ? kMatrices * cuts_.matrix_stride : 0; }
  /// Of one panel and slice.
  std::size_t packed_floats() const {
    return cuts_.compact ? static_cast<std::size_t>(cuts_.slice_channels) * kTaps * panel_
                         : kMatrices * cuts_.matrix_stride;
  }

  float* inputs_of(const Workspace& space, int block) const {
    return cuts_.shared ? space.at(shared_inputs_) + block * block_floats()
                        : space.scratch + sum_floats() + piece_floats();
  }

  void pack(ProgramBuilder& builder, const ConvNode& node) {
    const auto packer = [node, &kernels = builder.kernels(), cuts = cuts_, floats = packed_floats()](float* out,
                                                                                                     int panel) {
      const int filter = panel * cuts.panel;
      const std::size_t width = std::min(cuts.panel, round_up(node.out.c - filter, kernels.lanes));
      const FilterRange filters(node.conv, filter, filter + cuts.panel);
      for (int slice = 0; slice < cuts.slices; ++slice) {
        float* packed = out + (panel * cuts.slices + slice) * floats;
        for (int c = 0; c < cuts.slice_channels; c += kChunk) {
          std::array<float, std::size_t{kChunk} * kTaps * kWidestPanel> taps;
          const Slab slab{filter, 0, slice * cuts.slice_channels + c, kChunk, 0, kTaps};
          pack_panel(node, filters, slab, static_cast<int>(width), kTaps * width, width,
                     cuts.compact ? packed + c * width * kTaps : taps.data());
          if (cuts.compact) continue;
          kernels.winograd_weights(cuts.step, taps.data(), kChunk, static_cast<int>(width), packed + c * width,
                                   cuts.matrix_stride);
        }
      }
    };
    weights_ = builder.add_weights(packed_floats() * panels() * cuts_.slices, panels(), packer);
  }

  View in_;
  View out_;
  Cuts cuts_;
  int panel_;
  Tiling tiling_;
  ConvEpilogue epilogue_;
  Window window_;
  bool pooled_;
  View shared_inputs_;
  std::size_t weights_ = 0;
};

/// Each task takes a block from its inputs to its outputs.
class WholeBlocks : public Step {
 public:
  explicit WholeBlocks(std::shared_ptr<const Layer> layer) : layer_(std::move(layer)) {}

  int tasks() const override { return layer_->blocks(); }
  void run(int task, const Workspace& space) const override {
    layer_->transform(space, task, {0, layer_->cuts().slices});
    layer_->multiply(space, task, {0, layer_->panels()});
  }

 private:
  std::shared_ptr<const Layer> layer_;
};

class SharedTransform : public Step {
 public:
  SharedTransform(std::shared_ptr<const Layer> layer, int threads)
      : layer_(std::move(layer)), parts_(divide_up(2 * threads, layer_->blocks() * layer_->cuts().slices)) {}

  int tasks() const override { return layer_->cuts().slices * layer_->blocks() * parts_; }
  void run(int task, const Workspace& space) const override {
    const int slice = task / parts_ / layer_->blocks();
    layer_->transform(space, task / parts_ % layer_->blocks(), {slice, slice + 1}, parts_, task % parts_);
  }

 private:
  std::shared_ptr<const Layer> layer_;
  int parts_;  ///< Of each block's tiles.
};

class SharedMultiply : public Step {
 public:
  explicit SharedMultiply(std::shared_ptr<const Layer> layer) : layer_(std::move(layer)) {}

  int tasks() const override { return layer_->blocks() * layer_->panels(); }
  void run(int task, const Workspace& space) const override {
    const int panel = task / layer_->blocks();
    layer_->multiply(space, task % layer_->blocks(), {panel, panel + 1});
  }

 private:
  std::shared_ptr<const Layer> layer_;
};

/// About what a thread needs for a block's inputs, its sums and a piece of weights. It depends neither on the threads
/// nor on the instruction set, so neither does the choice of algorithm.
double scratch_bytes(const ConvNode& node, const Caches& caches) {
  const int step = node.conv.window.x.stride;
  const int channels = round_up(node.in.c, kChunk);
  const bool compact = stays_compact(node, caches);
  const auto tiles = std::min<std::ptrdiff_t>(Tiling::count_tiles(node.out), block_tiles(node, kWidestPanel, caches));
  const auto points = static_cast<double>(round_up<std::ptrdiff_t>(tiles, kGroupRows) * winograd::tile_points(step));
  return (points * (channels + kWidestPanel) + (compact ? caches.sixteenths(9) : 0)) * sizeof(float);
}

}  // namespace

bool suits_winograd(const ConvNode& node, const Resources& resources) {
  const auto suits = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride <= 2 && axis.dilation == 1; };
  return suits(node.conv.window.y) && suits(node.conv.window.x) && node.conv.groups == 1 &&
         node.conv.window.y.stride == node.conv.window.x.stride && node.in.c >= kLeastChannels &&
         node.out.h >= winograd::kOutputs && node.out.w >= winograd::kOutputs &&
         scratch_bytes(node, resources.caches) <= static_cast<double>(resources.scratch_bytes);
}

void add_winograd(ProgramBuilder& builder, const ConvNode& node, std::optional<NodeId> pool) {
  const auto layer = std::make_shared<const Layer>(builder, node, pool);
  const char* name = layer->cuts().compact ? "winograd compact" : "winograd";
  if (!layer->cuts().shared) return builder.add(std::make_unique<WholeBlocks>(layer), name);
  builder.add(std::make_unique<SharedTransform>(layer, builder.threads()), name);
  if (node.residual) builder.use(*node.residual);  // These live on into the second step.
  builder.use(pool.value_or(node.id));
  builder.add(std::make_unique<SharedMultiply>(layer));
}

}  // namespace detector::cpu
