// Any convolution, as matrix products over blocks of pixels. A table of pointers stands in for im2col.
#include <algorithm>
#include <utility>

#include "backends/cpu/convolutions.h"
#include "backends/cpu/multiplier.h"

namespace detector::cpu {
namespace {

/// The words in the longest sum of one product, so that a panel of weights stays near the core.
constexpr int kSlabDepth = 512;
constexpr std::ptrdiff_t kLeastBlockPixels = 48;
constexpr std::ptrdiff_t kMostBlockPixels = 96;
constexpr int kTileRows = 6;

class DirectConv : public Step {
 public:
  /// With `coarse_sums`, the sums start from that smaller map instead of the bias.
  DirectConv(ProgramBuilder& builder, const ConvNode& node, const View& coarse_sums = {})
      : in_(builder.use(node.input)),
        out_(builder.use(node.id)),
        coarse_sums_(coarse_sums),
        sums_(builder, node),
        window_(node.conv.window),
        gathered_(!(window_ == Window{})),
        pairs_(direct_takes_pairs(node, builder.isa(), builder.resources()) ? builder.isa().pairs : nullptr) {
    const auto pixels = static_cast<std::ptrdiff_t>(node.out.pixels());
    const int threads = builder.threads();
    // Threads share whichever is the larger, weights or tensors, so that each reads only its part of it.
    const bool by_filters = node.conv.weights.size() > node.in.size() + node.out.size() || pixels / kTileRows < threads;
    const int parts = cut_filters(node, builder.kernels(), by_filters ? threads : 1);
    pack_slabs(builder, node, slabs_, pairs_);
    if (pairs_ != nullptr) builder.add_pair_flop(builder.graph().flop(node.id));

    const std::ptrdiff_t floats_per_pixel = std::min(node.in.c * window_.y.stride * window_.x.stride, kSlabDepth);
    // The inputs of a block of pixels stay in the second-level cache while each panel passes over them.
    const std::ptrdiff_t block =
        std::clamp(builder.caches().sixteenths(3) / floats_per_pixel, kLeastBlockPixels, kMostBlockPixels);
    blocks_ = count_parts(divide_up<std::ptrdiff_t>(pixels, kTileRows), block / kTileRows, divide_up(threads, parts));
    const bool dense = in_.stride - node.in.c < node.in.c / 4;
    const bool room_for_next = block * in_.stride * value_bytes(in_.storage) / 4 <= builder.caches().sixteenths(8);
    fetches_inputs_ = !gathered_ && dense && room_for_next;
    const auto rows = static_cast<int>(block);
    multiplier_ = Multiplier(builder.kernels(), pairs_, in_.storage, rows, most_channels_);
    input_floats_ = gathered_ ? round_up(block * most_taps_ * sizeof(float*) / sizeof(float), kCacheLineFloats)
                              : multiplier_.scratch_floats();
    if (gathered_) builder.need_zeros(node.in.c);
    const bool resumes = coarse_sums_ || slabs_.size() >= part_starts_.size();
    builder.need_scratch(input_floats_ + (resumes ? sums_.scratch_floats(block) : 0));
  }

  int tasks() const override { return blocks_ * (static_cast<int>(part_starts_.size()) - 1); }

  void run(int task, const Workspace& space) const override {
    const int part = task / blocks_;
    const Range pixels = part_of(static_cast<std::ptrdiff_t>(out_.shape.pixels()), blocks_, task % blocks_, kTileRows);
    const float* source = nullptr;
    auto* table = reinterpret_cast<const float**>(space.scratch);
    int table_tap = -1;

    Product product;
    product.sources = gathered_ ? table : &source;
    product.gathered = gathered_;
    product.stride = product.rows = pixels.size();
    product.cold = true;
    const std::size_t first = part_starts_[part];
    const std::size_t end = part_starts_[part + 1];
    for (std::size_t index = first; index < end; ++index) {
      const Slab& slab = slabs_[index];
      if (!gathered_) {
        source = multiplier_.stage(space, slab, space.address(in_, pixels.first, slab.first_channel), in_.stride,
                                   pixels.size(), space.scratch, product);
      } else if (slab.first_tap != table_tap) {
        table_tap = slab.first_tap;
        gather(space, pixels, slab.first_tap, std::min(most_taps_, window_.taps() - slab.first_tap), table);
      }
      product.first_channel = gathered_ ? slab.first_channel : 0;
      multiplier_.aim(space, slab, product);
      const bool opens = index == 0 || slabs_[index - 1].first_filter != slab.first_filter;
      const bool closes = index + 1 == end || slabs_[index + 1].first_filter != slab.first_filter;
      float* unfinished = sums_.direct(space, pixels.first, slab.first_filter, space.scratch + input_floats_,
                                       opens && !coarse_sums_, closes, product);
      if (opens && coarse_sums_)
        upsample_sums(space, pixels, slab.first_filter, slab.filters, unfinished, product.start_stride);
      if (fetches_inputs_) {  // The thread's next block is most likely the one after this.
        const Range share = part_of(pixels.size() * in_.stride * value_bytes(in_.storage),
                                    static_cast<int>(end - first), static_cast<int>(index - first));
        product.upcoming = space.address(in_, pixels.end) + share.first;
        product.upcoming_bytes = share.size();
      }
      multiplier_.multiply(product);
    }
  }

 private:
  /// Makes the slabs of at most that many runs of filters. Returns the number of runs.
  int cut_filters(const ConvNode& node, const Kernels& kernels, int most_parts) {
    // A bundle of filters sums over the channels of every group that it touches, so it should touch few.
    const bool grouped = node.conv.groups > 1;
    int bundle = kernels.panel;
    while (grouped && bundle > kernels.lanes && node.out.c / node.conv.groups % bundle != 0) bundle /= 2;

    const int parts = std::min(divide_up(node.out.c, bundle), most_parts);
    for (int part = 0; part < parts; ++part) {
      const Range filters = part_of(node.out.c, parts, part, bundle);
      const int width = grouped ? bundle : filters.size();
      part_starts_.push_back(slabs_.size());
      for (int f = filters.start(); f < filters.end; f += width) add_slabs(node, f, std::min(width, node.out.c - f));
    }
    part_starts_.push_back(slabs_.size());
    return parts;
  }

  /// Cuts the sums of these filters into slabs, in the order of taps and then channels.
  void add_slabs(const ConvNode& node, int first_filter, int filters) {
    const int group_filters = node.out.c / node.conv.groups;
    const int group_channels = node.in.c / node.conv.groups;
    const int first_channel = first_filter / group_filters * group_channels;
    const int channels = ((first_filter + filters - 1) / group_filters + 1) * group_channels - first_channel;
    const int longest = kSlabDepth + kSlabDepth / 2;  // A little more is better than two short sums.
    const int tap_runs = divide_up(window_.taps(), std::max(1, longest / channels));
    const int channel_runs = pairs_ != nullptr     ? divide_up(channels, pairs_->most_channels)
                             : channels <= longest ? 1
                                                   : divide_up(channels, kSlabDepth);
    for (int t = 0; t < tap_runs; ++t) {
      const Range taps = part_of(window_.taps(), tap_runs, t);
      most_taps_ = std::max(most_taps_, taps.size());
      for (int c = 0; c < channel_runs; ++c) {
        const Range run = part_of(channels, channel_runs, c, kCacheLineFloats);
        most_channels_ = std::max(most_channels_, run.size());
        slabs_.push_back({first_filter, filters, first_channel + run.start(), run.size(), taps.start(), taps.size()});
      }
    }
  }

  void upsample_sums(const Workspace& space, const Range& pixels, int filter, int filters, float* to,
                     std::ptrdiff_t stride) const {
    const int width = out_.shape.w;
    const int factor = width / coarse_sums_.shape.w;
    for (std::ptrdiff_t pixel = pixels.first; pixel < pixels.end;) {
      const auto x = static_cast<int>(pixel % width);
      const auto count = static_cast<int>(std::min<std::ptrdiff_t>(factor - x % factor, pixels.end - pixel));
      const char* from =
          space.address(coarse_sums_, pixel / width / factor * coarse_sums_.shape.w + x / factor, filter);
      space.kernels_for(coarse_sums_).widen(from, 0, to + (pixel - pixels.first) * stride, stride, count, filters);
      pixel += count;
    }
  }

  /// Writes where each of the taps finds each pixel's input: [tap][pixel].
  void gather(const Workspace& space, const Range& pixels, int first_tap, int taps, const float** table) const {
    const float* in = space.at(in_);
    for (int tap = first_tap; tap < first_tap + taps; ++tap) {
      const int dy = tap / window_.x.size * window_.y.dilation - window_.y.before;
      const int dx = tap % window_.x.size * window_.x.dilation - window_.x.before;
      int y = static_cast<int>(pixels.first / out_.shape.w);
      int x = static_cast<int>(pixels.first % out_.shape.w);
      for (int left = pixels.size(); left > 0; ++y, x = 0) {
        const int in_y = y * window_.y.stride + dy;
        const int width = in_y >= 0 && in_y < in_.shape.h ? in_.shape.w : 0;
        for (; x < out_.shape.w && left > 0; ++x, --left) {
          const int in_x = x * window_.x.stride + dx;
          *table++ = in_x >= 0 && in_x < width ? in + in_y * in_.row_stride() + in_x * in_.stride : space.zeros;
        }
      }
    }
  }

  View in_;
  View out_;
  View coarse_sums_;
  SumRoute sums_;
  Window window_;
  bool gathered_;
  const PairKernels* pairs_;
  Multiplier multiplier_;
  std::size_t input_floats_ = 0;  ///< Of scratch memory, which the unfinished sums follow.
  bool fetches_inputs_ = false;
  int most_channels_ = 0;
  int most_taps_ = 1;
  int blocks_ = 1;
  std::vector<Slab> slabs_;
  std::vector<std::size_t> part_starts_;  ///< Into `slabs_`, for each run of filters and for their end.
};

}  // namespace

bool direct_takes_pairs(const ConvNode& node, const Isa& isa, const Resources& resources) {
  return node.is_pointwise() && pairs_are_faster(isa, resources, node.in.c, node.out.c);
}

bool suits_resuming(const ConvNode& node) {
  return node.is_pointwise() && node.conv.activation == Activation::linear &&
         std::all_of(node.conv.bias.begin(), node.conv.bias.end(), [](float bias) { return bias == 0; });
}

void add_resumed(ProgramBuilder& builder, const ConvNode& node) {
  ConvNode resumed = node;
  resumed.residual.reset();
  resumed.activation = std::exchange(resumed.final_activation, Activation::linear);
  const View coarse_sums = builder.use(builder.graph().nodes[node.residual.value()].inputs[0]);
  builder.add(std::make_unique<DirectConv>(builder, resumed, coarse_sums), "gemm");
}

void add_direct(ProgramBuilder& builder, const ConvNode& node) {
  const char* name = node.conv.groups > 1 ? "grouped" : node.is_pointwise() ? "gemm" : "direct";
  builder.add(std::make_unique<DirectConv>(builder, node), name);
}

}  // namespace detector::cpu
