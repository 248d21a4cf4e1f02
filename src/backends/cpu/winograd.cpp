// 3×3 convolutions by Winograd's method, which needs 1/4 of the multiplies at stride 1 and 9/16 at stride 2.
//
// The output is cut into tiles of 4×4, and those into blocks. A block's inputs are transformed into points, once. Then,
// for each panel of filters, every point is multiplied by its matrix, a slice of the channels at a time, and the sums
// are transformed into outputs. In 16-bit arithmetic each point of each slice is quantized with a scale of its own, and
// the sums of the slices are added as floats.
#include <algorithm>
#include <memory>

#include "backends/cpu/convolutions.h"
#include "backends/cpu/multiplier.h"
#include "backends/cpu/winograd_tiles.h"
#include "backends/cpu/winograd_weights.h"

namespace detector::cpu {
namespace {

using winograd::Cuts;
using winograd::kBandMatrices;
using winograd::kBands;
using winograd::kChunk;
using winograd::kGroupRows;
using winograd::Tiling;

constexpr int kLeastChannels = 8;
/// Points wait as floats to be quantized. This many stay in the first-level cache.
constexpr int kStagedFloats = 5 << 10;

class Layer {
 public:
  Layer(ProgramBuilder& builder, const ConvNode& node, std::optional<NodeId> pool)
      : in_(builder.use(node.input)),
        out_(builder.use(pool.value_or(node.id))),
        cuts_(node, builder.isa(), builder.resources()),
        products_(cuts_.pairs != nullptr ? cuts_.pairs->products : builder.kernels().products),
        tiling_(node.out, cuts_.step, cuts_.blocks, cuts_.group_stride, cuts_.panel),
        epilogue_(builder, node),
        window_(node.conv.window),
        pooled_(pool.has_value()),
        weights_(pack_weights(builder, node, cuts_)) {
    const double flop = 2 * tiling_.points() * node.in.c * node.out.c;
    builder.set_needed_flop(flop);
    if (cuts_.pairs != nullptr) {
      builder.add_pair_flop(flop);
      for (int point = 0; point < winograd::tile_points(cuts_.step); ++point) {
        staged_offsets_.push_back(point * staged_stride());
      }
      staged_tiles_ = std::max(1, kStagedFloats / static_cast<int>(staged_tile_floats()));
    }
    builder.need_zeros(node.in.c);
    builder.need_scratch(work_floats() + (cuts_.shared ? 0 : block_floats()));
    if (cuts_.shared) shared_inputs_ = builder.temporary(blocks() * block_floats(), 2);
  }

  const Cuts& cuts() const { return cuts_; }
  int blocks() const { return tiling_.blocks(); }
  int panels() const { return divide_up(out_.shape.c, cuts_.panel); }

  /// Takes one of `parts` runs of the block's tiles.
  void transform(const Workspace& space, int index, const Range& slices, int parts = 1, int part = 0) const {
    const Tiling::Block block = tiling_.block(index);
    const Range tiles = part_of(block.count, parts, part);
    for (int slice = slices.start(); slice < slices.end; ++slice) {
      float* out = inputs_of(space, index) + slice * slice_floats();
      winograd::InputTransform t = input_transform(space, slice * cuts_.slice_channels, cuts_.channels_in(slice));
      if (cuts_.pairs != nullptr) {
        t.padded_channels = 2 * cuts_.depth_of(slice);
        transform_to_pairs(space, t, block, tiles, space.weights + weights_.gains + slice * cuts_.slice_channels, out);
        continue;
      }
      t.padded_channels = cuts_.depth_of(slice);
      t.out = out;
      t.chunk_stride = kGroupRows * kChunk;
      space.kernels_for(in_).winograd_input(t, block.tiles.data() + tiles.first, tiles.size());
    }
  }

  void multiply(const Workspace& space, int index, const Range& panels) const {
    const Tiling::Block block = tiling_.block(index);
    // The thread's next block is most likely the one after this.
    const bool more_blocks = !cuts_.shared && index + 1 < blocks();
    std::fill_n(space.scratch + block.layout->groups.size() * kGroupRows * cuts_.panel, cuts_.panel, 0.0F);

    const int first = panels.start() * cuts_.slices;
    const int end = static_cast<int>(panels.end) * cuts_.slices;
    for (int piece = first; piece < end; ++piece) {
      const int slice = piece % cuts_.slices;
      const winograd::OutputTransform output = output_transform(space, block, piece / cuts_.slices * cuts_.panel);
      const bool last = piece + 1 == end;
      winograd::Multiplication m;
      m.inputs = inputs_of(space, index) + slice * slice_floats();
      m.scales = m.inputs + word_floats();
      m.depth = cuts_.depth_of(slice);
      m.filters = output.filters;
      m.resume = slice > 0;
      m.upcoming = packed(space, last && more_blocks ? 0 : piece + 1);
      m.upcoming_floats = cuts_.weights_stay && index > 0 ? 0 : static_cast<std::ptrdiff_t>(cuts_.packed_floats());
      multiply_piece(space, *block.layout, m, piece);
      if (slice + 1 == cuts_.slices) space.kernels_for(out_).winograd_output(output);
    }
  }

 private:
  void transform_to_pairs(const Workspace& space, winograd::InputTransform t, const Tiling::Block& block,
                          const Range& tiles, const float* gains, float* out) const {
    const auto points = static_cast<int>(staged_offsets_.size());
    t.out = space.scratch;
    t.chunk_stride = kChunk;
    t.offsets = staged_offsets_.data();
    t.tile_stride = static_cast<std::ptrdiff_t>(staged_tile_floats());
    for (int first = tiles.start(); first < tiles.end; first += staged_tiles_) {
      const int count = std::min(staged_tiles_, static_cast<int>(tiles.end) - first);
      space.kernels_for(in_).winograd_input(t, &block.tiles[first], count);
      cuts_.pairs->quantize({space.scratch, staged_stride(), Storage::fp32, count * points, t.padded_channels, gains,
                             out, 0, out + word_floats(), block.tiles[first].inputs,
                             &block.layout->slots[static_cast<std::size_t>(first) * points]});
    }
  }

  /// A piece is the weights of one panel and slice. `whole` describes it, but for its groups and weights.
  void multiply_piece(const Workspace& space, const winograd::BlockLayout& layout,
                      const winograd::Multiplication& whole, int piece) const {
    const int runs = cuts_.compact ? kBands : 1;
    for (int run = 0; run < runs; ++run) {
      winograd::Multiplication m = whole;
      const int first_group = layout.band_starts[run];
      m.groups = &layout.groups[first_group];
      m.group_count = layout.band_starts[cuts_.compact ? run + 1 : kBands] - first_group;
      m.group_stride = cuts_.group_stride;
      m.inputs += first_group * cuts_.group_stride;
      m.scales += first_group * kGroupRows;
      m.sum_stride = cuts_.panel;
      m.sums = space.scratch + first_group * kGroupRows * m.sum_stride;
      m.first_matrix = run * kBandMatrices;
      m.matrix_stride = cuts_.matrix_stride;
      m.weights = packed(space, piece);
      m.upcoming_floats /= runs;
      m.upcoming += run * m.upcoming_floats;
      if (cuts_.compact) {
        float* band = space.scratch + sum_floats();
        products_.winograd_weights({cuts_.step, run, m.weights, m.depth, m.filters, band, m.matrix_stride});
        m.weights = band;
      }
      products_.winograd_multiply(m);
    }
  }

  winograd::InputTransform input_transform(const Workspace& space, int first_channel, int channels) const {
    return {cuts_.step,       space.address(in_, 0, first_channel),
            in_.stride,       in_.shape.h,
            in_.shape.w,      window_.y.before,
            window_.x.before, channels,
            channels,         space.zeros};
  }

  winograd::OutputTransform output_transform(const Workspace& space, const Tiling::Block& block, int filter) const {
    return {cuts_.step,
            block.tiles.data(),
            block.count,
            space.scratch,
            std::min(cuts_.panel, out_.shape.c - filter),
            space.weights + weights_.scales + filter,
            epilogue_.bias(space, filter),
            epilogue_.at(space, 0, filter),
            pooled_,
            out_.shape.w,
            space.address(out_, 0, filter),
            out_.stride};
  }

  const float* packed(const Workspace& space, int piece) const {
    return space.weights + weights_.panels + piece * cuts_.packed_floats();
  }

  // A slice of a block holds the words of its groups, and in pairs their scales after them.
  std::size_t slots() const {
    return round_up(static_cast<std::size_t>(tiling_.most_groups()) * kGroupRows, kCacheLineFloats);
  }
  std::size_t word_floats() const { return tiling_.most_groups() * cuts_.group_stride; }
  std::size_t slice_floats() const { return word_floats() + (cuts_.pairs != nullptr ? slots() : 0); }
  std::size_t block_floats() const { return cuts_.slices * slice_floats(); }

  // Scratch memory holds the sums and one band of weights, or before them the staged points. A block may follow.
  int staged_stride() const { return cuts_.slice_channels; }
  std::size_t staged_tile_floats() const { return staged_offsets_.size() * staged_stride(); }
  std::size_t sum_floats() const { return slots() * cuts_.panel; }
  std::size_t band_floats() const { return cuts_.compact ? kBandMatrices * cuts_.matrix_stride : 0; }
  std::size_t work_floats() const {
    return std::max(sum_floats() + band_floats(), staged_tiles_ * staged_tile_floats());
  }

  float* inputs_of(const Workspace& space, int block) const {
    return cuts_.shared ? space.at(shared_inputs_) + block * block_floats() : space.scratch + work_floats();
  }

  View in_;
  View out_;
  Cuts cuts_;
  const ProductKernels& products_;
  Tiling tiling_;
  ConvEpilogue epilogue_;
  Window window_;
  bool pooled_;
  winograd::PackedWeights weights_;
  std::vector<std::int32_t> staged_offsets_;  ///< Of the points of one tile.
  int staged_tiles_ = 0;
  View shared_inputs_;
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

}  // namespace

bool suits_winograd(const ConvNode& node, const Resources& resources) {
  const auto suits = [](const WindowAxis& axis) { return axis.size == 3 && axis.stride <= 2 && axis.dilation == 1; };
  return suits(node.conv.window.y) && suits(node.conv.window.x) && node.conv.groups == 1 &&
         node.conv.window.y.stride == node.conv.window.x.stride && node.in.c >= kLeastChannels &&
         node.out.h >= winograd::kOutputs && node.out.w >= winograd::kOutputs &&
         winograd::scratch_bytes(node, resources.caches) <= static_cast<double>(resources.scratch_bytes);
}

bool winograd_takes_pairs(const ConvNode& node, const Isa& isa, const Resources& resources) {
  return isa.pairs != nullptr && isa.pairs->products.winograd_multiply != nullptr &&
         pairs_are_faster(isa, resources, node.in.c, node.out.c);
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
