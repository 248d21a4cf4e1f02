// The first convolution. Its input has so few channels that a whole row of the window is taken as one run of values.
#include <algorithm>
#include <array>

#include "backends/cpu/convolutions.h"
#include "backends/cpu/row_ring.h"

namespace detector::cpu {
namespace {

constexpr int kMostChannels = 4;
constexpr int kMostRows = 11;
constexpr int kRowsPerTask = 16;
/// The outputs of one product, so that they are still in the first-level cache for the next panel or for the pool.
constexpr int kRunFloats = 2048;

class Stem : public Step {
 public:
  Stem(ProgramBuilder& builder, const ConvNode& node, std::optional<NodeId> pool)
      : in_(builder.use(node.input)),
        out_(builder.use(pool.value_or(node.id))),
        epilogue_(builder, node),
        window_(node.conv.window),
        width_(node.out.w),
        filters_(builder.whole_vectors(node.out.c)),
        pooled_(pool.has_value()),
        run_(std::max(1, kRunFloats / filters_ / 48) * 48),
        tasks_(count_parts(out_.shape.h, kRowsPerTask, builder.threads())) {
    std::vector<Slab> slabs = {{0, node.out.c, 0, node.in.c, 0, window_.taps()}};
    pack_slabs(builder, node, slabs);
    weights_ = slabs.front().offset;
    builder.need_zeros(RowRing::row_floats(window_, node.in, node.in.c));
    builder.need_scratch(ring_floats() + (pooled_ ? std::size_t{2} * width_ * filters_ : 0));
  }

  int tasks() const override { return tasks_; }

  void run(int task, const Workspace& space) const override {
    RowRing ring(window_, in_.shape, in_.shape.c, space.scratch, space.zeros);
    const Range rows = part_of(out_.shape.h, tasks_, task);
    for (int y = rows.start(); y < rows.end; ++y) {
      if (!pooled_) {
        convolve_row(space, ring, y, space.row_address(out_, y), out_.stride, out_.storage);
        continue;
      }
      float* pair = space.scratch + ring_floats();
      convolve_row(space, ring, 2 * y, pair, filters_, Storage::fp32);
      convolve_row(space, ring, 2 * y + 1, pair + static_cast<std::size_t>(width_) * filters_, filters_, Storage::fp32);
      // The pool writes over what it has read. A leaky ReLU never falls, so it can follow and run a quarter as often.
      space.kernels.fp32.pool({pair, filters_, width_, 2, 2, 2, 0, false, out_.shape.w, out_.shape.c, pair, filters_});
      space.kernels_for(out_).finish(epilogue_.at(space, 0, 0), pair, filters_, space.row_address(out_, y), out_.stride,
                                     out_.shape.w, out_.shape.c);
    }
  }

 private:
  std::size_t ring_floats() const { return RowRing::floats(window_, in_.shape, in_.shape.c); }

  void read_row(const Workspace& space, int y, float* to) const {
    const Shape& shape = in_.shape;
    if (space.planes == nullptr) return static_cast<void>(std::copy_n(space.row(in_, y), in_.row_stride(), to));
    space.kernels.interleave(space.planes + static_cast<std::ptrdiff_t>(y) * shape.w,
                             static_cast<std::ptrdiff_t>(shape.pixels()), shape.c, shape.w, to);
  }

  void convolve_row(const Workspace& space, RowRing& ring, int y, void* out, std::ptrdiff_t out_stride,
                    Storage storage) const {
    std::array<const float*, kMostRows> rows{};
    ring.slide_to(y, rows.data(), [&](int row, float* to) { read_row(space, row, to); });
    Product product;
    product.sources = rows.data();
    product.stride = window_.x.stride * in_.stride;
    product.segments = window_.y.size;
    product.depth = window_.x.size * in_.shape.c;
    product.filters = filters_;
    product.weights = space.weights + weights_;
    product.storage = storage;
    product.start = epilogue_.bias(space, 0);
    product.out_stride = out_stride;
    for (int x = 0; x < width_; x += run_) {
      product.first_channel = static_cast<int>(x * product.stride);
      product.rows = std::min(run_, width_ - x);
      product.out = static_cast<char*>(out) + x * out_stride * value_bytes(storage);
      if (!pooled_) product.epilogue = epilogue_.at(space, static_cast<std::ptrdiff_t>(y) * width_ + x, 0);
      space.kernels.products.multiply(product);
    }
  }

  View in_;
  View out_;
  ConvEpilogue epilogue_;
  Window window_;
  int width_;  ///< Before any pool.
  int filters_;
  bool pooled_;
  int run_;
  int tasks_;
  std::size_t weights_ = 0;
};

}  // namespace

bool suits_stem(const ConvNode& node) {
  const Window& window = node.conv.window;
  return node.input == 0 && node.in.c <= kMostChannels && node.conv.groups == 1 && window.y.size <= kMostRows &&
         suits_ring(window);
}

void add_stem(ProgramBuilder& builder, const ConvNode& node, std::optional<NodeId> pool) {
  builder.add(std::make_unique<Stem>(builder, node, pool), "stem");
}

}  // namespace detector::cpu
