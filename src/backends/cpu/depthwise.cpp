// Expand, depthwise and project, one row at a time. The wide tensors between them exist only as a few rows of a few
// channels, which stay in the cache, and the three layers need no barrier between them.
#include <algorithm>

#include "backends/cpu/convolutions.h"
#include "backends/cpu/isa.h"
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
        curve_(curve_of(block.depthwise.conv.activation)),
        channels_(block.depthwise.in.c),
        span_(group_channels(block.depthwise) == 1
                  ? 1
                  : std::max(group_channels(block.depthwise), builder.kernels().lanes)) {
    cut(builder, block.project.has_value());
    if (block.expand) expand_ = pointwise(builder, *block.expand, true);
    pack_taps(builder, block.depthwise);
    if (block.depthwise.residual) epilogue_.emplace(builder, block.depthwise);
    if (block.project) project_ = pointwise(builder, *block.project, false);
    builder.need_zeros(RowRing::row_floats(window_, in_.shape, stride_));
    builder.need_scratch(ring_floats() + static_cast<std::size_t>(out_.shape.w) * stride_);
  }

  int tasks() const override { return strips_ * channel_parts_; }

  void run(int task, const Workspace& space) const override {
    const Range rows = part_of(out_.shape.h, strips_, task / channel_parts_);
    const Range chunks = part_of(static_cast<int>(chunks_.size()), channel_parts_, task % channel_parts_);
    for (int chunk = chunks.start(); chunk < chunks.end; ++chunk) run_chunk(space, rows, chunk);
  }

 private:
  struct Pointwise {
    ConvEpilogue epilogue;
    std::vector<Slab> slabs;  ///< One for each chunk.
  };

  /// Chooses the chunks of channels, and the tasks.
  void cut(const ProgramBuilder& builder, bool projects) {
    const int threads = builder.threads();
    const int panel = std::max(builder.kernels().panel, span_);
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

  Pointwise pointwise(ProgramBuilder& builder, const ConvNode& node, bool expands) const {
    Pointwise layer{ConvEpilogue(builder, node), {}};
    for (const Range& chunk : chunks_) {
      layer.slabs.push_back(expands ? Slab{chunk.start(), chunk.size(), 0, node.in.c}
                                    : Slab{0, node.out.c, chunk.start(), chunk.size()});
    }
    pack_slabs(builder, node, layer.slabs);
    return layer;
  }

  /// For each channel.
  std::size_t tap_floats() const { return 1 + static_cast<std::size_t>(span_) * window_.taps(); }

  void pack_taps(ProgramBuilder& builder, const ConvNode& node) {
    const int lanes = builder.kernels().lanes;
    const auto packer = [node, lanes, span = span_, floats = tap_floats()](float* weights, int vector) {
      const Conv& conv = node.conv;
      const int size = conv.window.x.size;
      const int group = group_channels(node);
      float* out = weights + vector * floats * lanes;
      std::fill_n(out, floats * lanes, 0.0F);
      const FilterRange filters(conv, vector * lanes, (vector + 1) * lanes);
      for (int c = vector * lanes; c < std::min(conv.filters, (vector + 1) * lanes); ++c, ++out) {
        *out = conv.bias[c];
        const float* from = filters[c];
        const int first = (c - c % group) % span;
        for (int k = first; k < first + group; ++k) {
          for (int tap = 0; tap < size * size; ++tap) {
            const std::size_t position = 1 + (tap / size * span + k) * size + tap % size;
            out[position * lanes] = conv.scale[c] * *from++;
          }
        }
      }
    };
    taps_ = builder.add_weights(builder.whole_vectors(channels_) * tap_floats(), divide_up(channels_, lanes), packer);
  }

  std::size_t ring_floats() const { return RowRing::floats(window_, in_.shape, stride_); }

  void run_chunk(const Workspace& space, const Range& rows, int index) const {
    const Range& chunk = chunks_[index];
    const float* in_row = nullptr;
    Product expand;
    if (expand_) {
      expand = product_of(space, expand_->slabs[index], &in_row, in_.stride, in_.shape.w);
      expand.bias = expand_->epilogue.bias(space, chunk.start());
      expand.out_stride = stride_;
      expand.epilogue = expand_->epilogue.at(space, 0, 0);
    }
    const auto fill = [&](int y, float* to) {
      in_row = space.row(in_, y);
      expand.out = to;
      if (expand_) return space.kernels.multiply(expand);
      space.kernels.copy(in_row + chunk.first, in_.stride, to, stride_, in_.shape.w, chunk.size());
    };

    DepthwiseRow row;
    row.in_stride = stride_;
    row.size = window_.x.size;
    row.step = window_.x.stride;
    row.width = out_.shape.w;
    row.channels = chunk.size();
    row.weights = space.weights + taps_ + chunk.first * tap_floats();
    row.span = span_;
    row.out = space.scratch + ring_floats();
    row.out_stride = project_ ? stride_ : out_.stride;
    row.curve = curve_;

    const float* filtered = row.out;
    Product project;
    if (project_) {
      project = product_of(space, project_->slabs[index], &filtered, stride_, out_.shape.w);
      project.bias = index == 0 ? project_->epilogue.bias(space, 0) : nullptr;
      project.out_stride = out_.stride;
    }

    RowRing ring(window_, in_.shape, stride_, space.scratch, space.zeros);
    for (int y = rows.start(); y < rows.end; ++y) {
      ring.slide_to(y, row.rows, fill);
      if (!project_) row.out = space.row(out_, y) + chunk.first;
      space.kernels.depthwise(row);
      if (epilogue_) {
        Epilogue sum = epilogue_->at(space, static_cast<std::ptrdiff_t>(y) * out_.shape.w, chunk.start());
        sum.curve = {};  // The depthwise kernel has applied it.
        space.kernels.finish(sum, row.out, row.out_stride, row.width, row.channels);
      }
      if (!project_) continue;
      project.out = space.row(out_, y);
      if (chunk.end == channels_) {
        project.epilogue = project_->epilogue.at(space, static_cast<std::ptrdiff_t>(y) * out_.shape.w, 0);
      }
      space.kernels.multiply(project);
    }
  }

  static Product product_of(const Workspace& space, const Slab& slab, const float* const* source, std::ptrdiff_t stride,
                            int rows) {
    Product product;
    product.sources = source;
    product.stride = stride;
    product.depth = slab.channels;
    product.rows = rows;
    product.filters = slab.filters;
    product.weights = space.weights + slab.offset;
    return product;
  }

  View in_;
  View out_;
  Window window_;
  Curve curve_;
  int channels_;
  int span_;
  std::vector<Range> chunks_;
  int stride_ = 0;  ///< Of the rows in scratch memory.
  int channel_parts_ = 1;
  int strips_ = 1;
  std::optional<Pointwise> expand_;
  std::size_t taps_ = 0;
  std::optional<ConvEpilogue> epilogue_;  ///< Of a depthwise convolution with a residual.
  std::optional<Pointwise> project_;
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
  return node.is_pointwise() && group_channels(depthwise) == 1 && is_slope(depthwise.final_activation) &&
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
