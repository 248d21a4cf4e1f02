// Expand, depthwise and project, one row at a time. The wide tensors between them exist only as a few rows of a few
// channels, which stay in the cache, and the three layers need no barrier between them.
#include <algorithm>

#include "backends/cpu/convolutions.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/multiplier.h"
#include "backends/cpu/row_ring.h"

namespace detector::cpu {
namespace {

constexpr int kLeastChunkChannels = 32;
/// Every strip expands the rows at its edges again.
constexpr int kLeastStripRows = 20;

/// Up to this many channels in a group, sliding along a row beats a matrix product.
constexpr int kLargestGroup = 16;

int group_channels(const ConvNode& node) { return node.in.c / node.conv.groups; }

class DepthwiseStep : public Step {
 public:
  DepthwiseStep(ProgramBuilder& builder, const DepthwiseBlock& block)
      : in_(builder.use(block.expand.value_or(block.depthwise).input)),
        out_(builder.use(block.project.value_or(block.depthwise).id)),
        window_(block.depthwise.conv.window),
        epilogue_(builder, block.depthwise),
        channels_(block.depthwise.in.c),
        group_(group_channels(block.depthwise)) {
    const Isa isa = builder.isa();
    cut(builder, block.project.has_value());
    if (block.expand) {
      const bool fits = isa.pairs != nullptr && in_.shape.c <= isa.pairs->most_channels;
      expanded_ = ConvEpilogue(builder, *block.expand);
      expand_ = pointwise(builder, *block.expand, true,
                          fits && pairs_are_faster(isa, builder.resources(), in_.shape.c, channels_));
    }
    pack_taps(builder, block.depthwise);
    if (block.project) {
      const bool fits = isa.pairs != nullptr && stride_ <= isa.pairs->most_channels;
      projected_ = SumRoute(builder, *block.project);
      project_ = pointwise(builder, *block.project, false,
                           fits && pairs_are_faster(isa, builder.resources(), stride_, out_.shape.c));
    }
    finishes_rows_ = block.depthwise.residual || !is_leaky_relu(block.depthwise.activation) ||
                     (!project_ && out_.storage != Storage::fp32);
    if (project_ && chunks_.size() > 1) unfinished_row_floats_ = projected_.scratch_floats(out_.shape.w);
    builder.need_zeros(RowRing::row_floats(window_, in_.shape, stride_));
    builder.need_scratch(unfinished_offset() + divide_up(out_.shape.h, strips_) * unfinished_row_floats_);
  }

  int tasks() const override { return strips_ * channel_parts_; }

  void run(int task, const Workspace& space) const override {
    const Range rows = part_of(out_.shape.h, strips_, task / channel_parts_);
    const Range chunks = part_of(static_cast<int>(chunks_.size()), channel_parts_, task % channel_parts_);
    for (int chunk = chunks.start(); chunk < chunks.end; ++chunk) run_chunk(space, rows, chunk);
  }

 private:
  struct Pointwise {
    Multiplier multiplier;
    std::vector<Slab> slabs;  ///< One for each chunk.
  };

  /// Chooses the chunks of channels, and the tasks.
  void cut(const ProgramBuilder& builder, bool projects) {
    const int threads = builder.threads();
    const int panel = std::max(builder.kernels().panel, group_);
    const int panels = divide_up(channels_, panel);
    const int pixels = window_.y.size * (in_.shape.w + window_.x.size) + out_.shape.w;
    // The ring and one depthwise row. Short sums over a chunk that fits the first-level cache measure slower.
    const int cached_panels = builder.caches().sixteenths(3) / pixels / panel;
    const int chunk_panels = std::max(divide_up(kLeastChunkChannels, panel), cached_panels);
    // Small maps are shared by channels, which repeats no rows. A projection needs all of a pixel's channels.
    const bool small = out_.shape.h < threads * kLeastStripRows;
    channel_parts_ = small && !projects ? std::min(threads, panels) : 1;
    const int count = count_parts(panels, chunk_panels, channel_parts_);
    for (int chunk = 0; chunk < count; ++chunk) {
      chunks_.push_back(part_of(channels_, count, chunk, panel));
      stride_ = std::max(stride_, builder.whole_vectors(chunks_.back().size()));
    }
    const std::ptrdiff_t row_floats = window_.y.stride * in_.row_stride() + out_.row_stride();
    // A strip's input and output are passed over once for each chunk of channels.
    const std::ptrdiff_t cached_rows = builder.caches().sixteenths(8) / row_floats;
    strips_ = count_parts(out_.shape.h, std::max<std::ptrdiff_t>(kLeastStripRows, cached_rows),
                          divide_up(threads, channel_parts_));
  }

  Pointwise pointwise(ProgramBuilder& builder, const ConvNode& node, bool expands, bool in_pairs) const {
    const PairKernels* pairs = in_pairs ? builder.isa().pairs : nullptr;
    if (in_pairs) builder.add_pair_flop(builder.graph().flop(node.id));
    Pointwise layer{
        {builder.kernels(), pairs, expands ? in_.storage : Storage::fp32, node.in.w, expands ? node.in.c : stride_},
        {}};
    for (const Range& chunk : chunks_) {
      layer.slabs.push_back(expands ? Slab{chunk.start(), chunk.size(), 0, node.in.c}
                                    : Slab{0, node.out.c, chunk.start(), chunk.size()});
    }
    pack_slabs(builder, node, layer.slabs, pairs);
    return layer;
  }

  /// For each channel.
  std::size_t tap_floats() const { return 1 + static_cast<std::size_t>(group_) * window_.taps(); }

  void pack_taps(ProgramBuilder& builder, const ConvNode& node) {
    const int lanes = builder.kernels().lanes;
    const auto packer = [node, lanes, floats = tap_floats()](float* weights, int vector) {
      const Conv& conv = node.conv;
      const int taps = conv.window.taps();
      const int group = group_channels(node);
      float* out = weights + vector * floats * lanes;
      std::fill_n(out, floats * lanes, 0.0F);
      const FilterRange filters(conv, vector * lanes, (vector + 1) * lanes);
      for (int c = vector * lanes; c < std::min(conv.filters, (vector + 1) * lanes); ++c) {
        out[c % lanes] = conv.bias[c];
        for (int pass = 0; pass < group; ++pass) {
          // In a group narrower than a vector, this filter's sum has by then moved to the lane of that channel.
          const int channel = group < lanes ? (c + pass + 1) % group : pass;
          const int lane = group < lanes ? c % lanes - c % group + channel : c % lanes;
          for (int tap = 0; tap < taps; ++tap) {
            out[(1 + pass * taps + tap) * lanes + lane] = conv.scale[c] * filters[c][channel * taps + tap];
          }
        }
      }
    };
    taps_ = builder.add_weights(builder.whole_vectors(channels_) * tap_floats(), divide_up(channels_, lanes), packer);
  }

  // Scratch memory holds the ring, one depthwise row, the inputs of one product, and the projection's unfinished sums.
  std::size_t row_offset() const { return RowRing::floats(window_, in_.shape, stride_); }
  std::size_t staging_offset() const {
    return row_offset() + round_up(static_cast<std::size_t>(out_.shape.w) * stride_, kCacheLineFloats);
  }
  std::size_t unfinished_offset() const {
    return staging_offset() + std::max(expand_ ? expand_->multiplier.scratch_floats() : 0,
                                       project_ ? project_->multiplier.scratch_floats() : 0);
  }

  void run_chunk(const Workspace& space, const Range& rows, int index) const {
    const Range& chunk = chunks_[index];
    float* staging = space.scratch + staging_offset();
    const float* source = nullptr;
    Product expand;
    if (expand_) {
      expand.sources = &source;
      expand_->multiplier.aim(space, expand_->slabs[index], expand);
      expand.start = expanded_.bias(space, chunk.start());
      expand.out_stride = stride_;
      expand.epilogue = expanded_.at(space, 0, 0);
    }
    const auto fill = [&](int y, float* to) {
      if (!expand_) {
        return space.kernels_for(in_).widen(space.row_address(in_, y, chunk.start()), in_.stride, to, stride_,
                                            in_.shape.w, chunk.size());
      }
      source = expand_->multiplier.stage(space, expand_->slabs[index], space.row_address(in_, y), in_.stride,
                                         in_.shape.w, staging, expand);
      expand.out = to;
      expand_->multiplier.multiply(expand);
    };

    DepthwiseRow row;
    row.in_stride = stride_;
    row.size = window_.x.size;
    row.step = window_.x.stride;
    row.width = out_.shape.w;
    row.channels = chunk.size();
    row.weights = space.weights + taps_ + chunk.first * tap_floats();
    row.group = group_;
    row.out = space.scratch + row_offset();
    row.out_stride = stride_;
    if (!finishes_rows_) row.negative_slope = epilogue_.at(space, 0, 0).first.negative_slope;

    Product project;
    project.sources = &source;
    if (project_) project_->multiplier.aim(space, project_->slabs[index], project);

    RowRing ring(window_, in_.shape, stride_, space.scratch, space.zeros);
    for (int y = rows.start(); y < rows.end; ++y) {
      ring.slide_to(y, row.rows, fill);
      if (!project_ && !finishes_rows_) {
        row.out = space.row(out_, y) + chunk.first;
        row.out_stride = out_.stride;
      }
      space.kernels.depthwise(row);
      if (finishes_rows_) finish_row(space, row, y, chunk.start());
      if (!project_) continue;
      source = project_->multiplier.stage(space, project_->slabs[index], row.out, stride_, row.width, staging, project);
      float* unfinished = space.scratch + unfinished_offset() + (y - rows.start()) * unfinished_row_floats_;
      projected_.direct(space, static_cast<std::ptrdiff_t>(y) * row.width, 0, unfinished, index == 0,
                        chunk.end == channels_, project);
      project_->multiplier.multiply(project);
    }
  }

  void finish_row(const Workspace& space, const DepthwiseRow& row, int y, int channel) const {
    const Epilogue epilogue = epilogue_.at(space, static_cast<std::ptrdiff_t>(y) * out_.shape.w, channel);
    if (project_)
      return space.kernels.fp32.finish(epilogue, row.out, stride_, row.out, stride_, row.width, row.channels);
    space.kernels_for(out_).finish(epilogue, row.out, stride_, space.row_address(out_, y, channel), out_.stride,
                                   row.width, row.channels);
  }

  View in_;
  View out_;
  Window window_;
  ConvEpilogue epilogue_;  ///< Of the depthwise convolution.
  int channels_;
  int group_;
  bool finishes_rows_ = false;  ///< Whether that epilogue is more than the depthwise kernel does itself.
  std::size_t unfinished_row_floats_ = 0;
  std::vector<Range> chunks_;
  int stride_ = 0;  ///< Of the rows in scratch memory.
  int channel_parts_ = 1;
  int strips_ = 1;
  std::optional<Pointwise> expand_;
  ConvEpilogue expanded_;
  std::size_t taps_ = 0;
  std::optional<Pointwise> project_;
  SumRoute projected_;
};

}  // namespace

bool suits_depthwise(const ConvNode& node) {
  const Window& window = node.conv.window;
  if (node.conv.groups == 1 || node.out.c != node.in.c || window.y.size != window.x.size || window.x.stride > 2 ||
      !suits_ring(window)) {
    return false;
  }
  const int group = group_channels(node);
  if (group == 1)
    return window.x.size == 3 || window.x.size == 5 || (window.x.size == kLargestDepthwise && window.x.stride == 1);
  // Groups must pack into whole vectors of any instruction set.
  return window.x.size == 3 && kLargestGroup % group == 0 && node.in.c % kLargestGroup == 0;
}

bool suits_block(const ConvNode& node, const ConvNode& depthwise) {
  // A block takes its pointwise weights a row of pixels at a time, with no prefetching.
  constexpr std::size_t kMostWeights = std::size_t{64} << 10;
  return node.is_pointwise() && group_channels(depthwise) == 1 && is_leaky_relu(depthwise.final_activation) &&
         node.conv.weights.size() <= kMostWeights;
}

bool gains_from_projecting(const DepthwiseBlock& block, int threads) {
  constexpr int kLeastRows = 8;
  return threads == 1 || block.depthwise.out.h >= threads * (block.expand ? kLeastRows : 2);
}

void add_depthwise(ProgramBuilder& builder, const DepthwiseBlock& block) {
  builder.add(std::make_unique<DepthwiseStep>(builder, block),
              block.expand || block.project ? "depth-first" : "depthwise");
}

}  // namespace detector::cpu
