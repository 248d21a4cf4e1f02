#include "backends/cpu/pixel_ops.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "backends/cpu/attention.h"
#include "backends/cpu/isa.h"

namespace detector::cpu {
namespace {

/// A task's output, so that it is still in the cache for an activation.
constexpr std::ptrdiff_t kTaskFloats = 16384;

/// Shares out `items` of about `floats` each, and calls `body(space, range)` for each task's.
template <class Body>
class Loop : public Step {
 public:
  Loop(std::ptrdiff_t items, std::ptrdiff_t floats, int threads, Body body)
      : items_(items), tasks_(count_parts(items, kTaskFloats / floats, threads)), body_(std::move(body)) {}

  int tasks() const override { return tasks_; }
  void run(int task, const Workspace& space) const override { body_(space, part_of(items_, tasks_, task)); }

 private:
  std::ptrdiff_t items_;
  int tasks_;
  Body body_;
};

/// NaN in either wins.
float larger(float a, float b) { return a > b || std::isnan(a) ? a : b; }

/// Where the value of that channel-major index is.
float& value_at(const Workspace& space, const View& view, std::size_t index) {
  return space.at(view, static_cast<std::ptrdiff_t>(index % view.shape.pixels()))[index / view.shape.pixels()];
}

void normalize(const NormalizeChannels& op, const float* in, int channels, float* out) {
  const bool shifted = op.kind == NormalizeChannels::Kind::shifted_exp;
  const float shift = shifted ? *std::max_element(in, in + channels) : 0;
  float sum = op.epsilon;
  for (int c = 0; c < channels; ++c) {
    out[c] = op.kind == NormalizeChannels::Kind::relu ? activate(Activation::relu, in[c]) : std::exp(in[c] - shift);
    sum += out[c];
  }
  for (int c = 0; c < channels; ++c) out[c] /= sum;
}

void softmax(const Workspace& space, const View& in, const View& out, const Range& values, float temperature) {
  float largest = -std::numeric_limits<float>::infinity();
  for (auto i = values.first; i < values.end; ++i) largest = std::max(largest, value_at(space, in, i));
  double sum = 0;
  for (auto i = values.first; i < values.end; ++i) {
    sum += value_at(space, out, i) = std::exp((value_at(space, in, i) - largest) / temperature);
  }
  for (auto i = values.first; i < values.end; ++i) value_at(space, out, i) /= static_cast<float>(sum);
}

class Lowering {
 public:
  Lowering(ProgramBuilder& builder, NodeId id)
      : builder_(builder), id_(id), inputs_(builder.graph().nodes[id].inputs), shape_(builder.graph().shape(id)) {}

  void operator()(const Input& /*unused*/) { throw std::logic_error("the input is no pixel op"); }
  void operator()(const Conv& /*unused*/) { throw std::logic_error("a convolution is no pixel op"); }

  void operator()(const Constant& constant) {
    each_pixel("copy", Activation::linear,
               [shape = shape_, values = keep(constant.values)](const Workspace& space, auto pixel, float* out) {
                 for (int c = 0; c < shape.c; ++c) out[c] = space.weights[values + c * shape.pixels() + pixel];
               });
  }

  void operator()(const Affine& affine) {
    each_pixel("elementwise", Activation::linear,
               [in = input(0), scale = keep(affine.scale), bias = keep(affine.bias)](const Workspace& space, auto pixel,
                                                                                     float* out) {
                 const float* from = space.at(in, pixel);
                 for (int c = 0; c < in.shape.c; ++c)
                   out[c] = space.weights[scale + c] * from[c] + space.weights[bias + c];
               });
  }

  void operator()(const Activate& op) { activate(input(0), op.activation); }

  void operator()(const NormalizeChannels& op) {
    each_pixel("elementwise", Activation::linear, [in = input(0), op](const Workspace& space, auto pixel, float* out) {
      normalize(op, space.at(in, pixel), in.shape.c, out);
    });
  }

  void operator()(const Pool& pool) {
    const View in = input(0);
    const View out = builder_.use(id_);
    loop("pool", shape_.h, out.row_stride(), [in, out, pool](const Workspace& space, const Range& rows) {
      const WindowAxis& down = pool.window.y;
      const WindowAxis& along = pool.window.x;
      for (int y = rows.start(); y < rows.end; ++y) {
        const int start = y * down.stride - down.before;
        const int first = std::max(start, 0);
        space.kernels_for(out).pool({space.row_address(in, first), in.stride, in.shape.w,
                                     std::min(start + down.size, in.shape.h) - first, along.size, along.stride,
                                     along.before, pool.kind == Pool::Kind::mean, out.shape.w, out.shape.c,
                                     space.row_address(out, y), out.stride});
      }
    });
  }

  void operator()(const ChannelMax& op) {
    each_pixel("elementwise", Activation::linear, [in = input(0), op](const Workspace& space, auto pixel, float* out) {
      const float* from = space.at(in, pixel);
      std::copy_n(from, op.channels, out);
      for (int c = op.channels; c < in.shape.c; ++c) out[c % op.channels] = larger(out[c % op.channels], from[c]);
    });
  }

  void operator()(const Concat& /*unused*/) {
    std::vector<Copy> copies;
    int first = 0;
    for (const NodeId part : inputs_) {
      const int channels = builder_.graph().shape(part).c;
      if (!builder_.lies_in(part, id_, first)) copies.push_back({builder_.use(part), 0, first, channels});
      first += channels;
    }
    if (!copies.empty()) copy_channels(copies);
  }

  void operator()(const Slice& slice) {
    if (!builder_.lies_in(id_, inputs_[0], slice.first)) copy_channels({{input(0), slice.first, 0, shape_.c}});
  }

  void operator()(const Add& add) {
    std::vector<View> terms;
    for (const NodeId term : inputs_) terms.push_back(builder_.use(term));
    const std::size_t weights =
        keep(add.weights.empty() ? Floats(std::vector<float>(terms.size() * shape_.c, 1)) : add.weights);
    each_pixel("elementwise", add.activation, [terms, weights](const Workspace& space, auto pixel, float* out) {
      const int channels = terms.front().shape.c;
      const float* weight = space.weights + weights;
      std::fill_n(out, channels, 0.0F);
      for (const View& term : terms) {
        const float* from = space.at(term, pixel);
        const int common = std::min(channels, term.shape.c);
        for (int c = 0; c < common; ++c) out[c] += weight[c] * from[c];
        weight += channels;
      }
    });
  }

  void operator()(const Multiply& multiply) {
    each_pixel("elementwise", multiply.activation,
               [first = input(0), second = input(1)](const Workspace& space, auto pixel, float* out) {
                 const float* from = space.at(first, pixel);
                 const float* factors = space.at(second, second.shape.pixels() == 1 ? 0 : pixel);
                 if (second.shape.c == 1) {
                   for (int c = 0; c < first.shape.c; ++c) out[c] = from[c] * factors[0];
                 } else {
                   for (int c = 0; c < first.shape.c; ++c) out[c] = from[c] * factors[c];
                 }
               });
  }

  void operator()(const Upsample& op) {
    const View in = input(0);
    const View out = builder_.use(id_);
    loop("copy", shape_.h, out.row_stride(), [in, out, op](const Workspace& space, const Range& rows) {
      for (int y = rows.start(); y < rows.end; ++y) {
        const char* from = space.row_address(in, y / op.factor);
        char* to = space.row_address(out, y);
        const int bytes = value_bytes(out.storage);
        for (int x = 0; x < in.shape.w; ++x, from += in.stride * bytes) {
          for (int i = 0; i < op.factor; ++i, to += out.stride * bytes) std::copy_n(from, in.shape.c * bytes, to);
        }
      }
    });
  }

  void operator()(const Shuffle& op) {
    if (op.kind == ShuffleKind::space_to_depth || op.kind == ShuffleKind::depth_to_space) return shuffle_pixels(op);
    each_pixel("copy", Activation::linear,
               [in = input(0), shape = shape_, op](const Workspace& space, auto pixel, float* out) {
                 for (int c = 0; c < shape.c; ++c)
                   out[c] =
                       value_at(space, in, shuffle_source(op.kind, op.stride, in.shape, c * shape.pixels() + pixel));
               });
  }

  void operator()(const Attention& /*unused*/) { add_attention(builder_, id_); }

  void operator()(const Softmax& op) {
    const auto length = static_cast<std::ptrdiff_t>(shape_.size() / op.groups);
    loop("softmax", op.groups, length,
         [in = input(0), out = builder_.use(id_), op, length](const Workspace& space, const Range& groups) {
           for (auto group = groups.first; group < groups.end; ++group) {
             softmax(space, in, out, {group * length, (group + 1) * length}, op.temperature);
           }
         });
  }

  /// `body(space, pixel, out)` writes the channels of one pixel, which are then activated.
  template <class Body>
  void each_pixel(const char* kernel, Activation activation, Body body) {
    const View out = builder_.use(id_);
    loop(kernel, static_cast<std::ptrdiff_t>(shape_.pixels()), shape_.c,
         [out, fused = fuse(activation), body = std::move(body)](const Workspace& space, const Range& pixels) {
           for (auto pixel = pixels.first; pixel < pixels.end; ++pixel) body(space, pixel, space.at(out, pixel));
           if (fused.activation == Activation::linear && fused.negative_slope == 1) return;
           float* first = space.at(out, pixels.first);
           space.kernels.fp32.finish({fused}, first, out.stride, first, out.stride, pixels.size(), out.shape.c);
         });
  }

  void activate(const View& in, Activation activation) {
    loop("elementwise", static_cast<std::ptrdiff_t>(shape_.pixels()), shape_.c,
         [in, out = builder_.use(id_), fused = fuse(activation)](const Workspace& space, const Range& pixels) {
           space.kernels.fp32.finish({fused}, space.at(in, pixels.first), in.stride, space.at(out, pixels.first),
                                     out.stride, pixels.size(), out.shape.c);
         });
  }

 private:
  struct Copy {
    View in;
    int from;
    int to;
    int channels;
  };

  View input(int index) { return builder_.use(inputs_[index]); }

  /// Copies values into the plan's weights, and returns their offset.
  std::size_t keep(const Floats& values) {
    return builder_.add_weights(values.size(), 1,
                                [values](float* out, int /*part*/) { std::copy(values.begin(), values.end(), out); });
  }

  template <class Body>
  void loop(const char* kernel, std::ptrdiff_t items, std::ptrdiff_t floats, Body body) {
    builder_.add(std::make_unique<Loop<Body>>(items, floats, builder_.threads(), std::move(body)), kernel);
  }

  /// Each pixel of the large map is a run of the channels of a pixel of the small one.
  void shuffle_pixels(const Shuffle& op) {
    const bool to_depth = op.kind == ShuffleKind::space_to_depth;
    const View large = to_depth ? input(0) : builder_.use(id_);
    const View small = to_depth ? builder_.use(id_) : input(0);
    loop("copy", small.shape.h, small.row_stride(), [=, stride = op.stride](const Workspace& space, const Range& rows) {
      const int channels = large.shape.c;
      for (int y = rows.start() * stride; y < rows.end * stride; ++y) {
        float* pixel = space.row(large, y);
        float* runs = space.row(small, y / stride) + y % stride * stride * channels;
        for (int x = 0; x < small.shape.w; ++x, runs += small.stride) {
          for (float* run = runs; run < runs + stride * channels; run += channels, pixel += large.stride)
            std::copy_n(to_depth ? pixel : run, channels, to_depth ? run : pixel);
        }
      }
    });
  }

  void copy_channels(const std::vector<Copy>& copies) {
    loop("copy", static_cast<std::ptrdiff_t>(shape_.pixels()), shape_.c,
         [copies, out = builder_.use(id_)](const Workspace& space, const Range& pixels) {
           for (auto pixel = pixels.first; pixel < pixels.end; ++pixel) {
             for (const Copy& copy : copies) {
               std::copy_n(space.address(copy.in, pixel, copy.from), copy.channels * value_bytes(out.storage),
                           space.address(out, pixel, copy.to));
             }
           }
         });
  }

  ProgramBuilder& builder_;
  NodeId id_;
  const std::vector<NodeId>& inputs_;
  Shape shape_;
};

}  // namespace

void add_pixel_op(ProgramBuilder& builder, NodeId id) {
  std::visit(Lowering(builder, id), builder.graph().nodes[id].op);
}

void add_activation(ProgramBuilder& builder, NodeId id, Activation activation) {
  Lowering(builder, id).activate(builder.use(id), activation);
}

}  // namespace detector::cpu
