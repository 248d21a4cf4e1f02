#include "backends/reference/evaluate.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace detector::reference {
namespace {

constexpr double kLowest = -std::numeric_limits<double>::infinity();

double at(const Tensor& tensor, int c, int y, int x) {
  return tensor.values[(static_cast<std::size_t>(c) * tensor.shape.h + y) * tensor.shape.w + x];
}

// Unlike std::max, it does not lose a NaN.
double larger(double a, double b) { return a > b || std::isnan(a) ? a : b; }

// Calls visit(tap, y, x) for each cell of the window at an output position that lies inside the input.
template <class Visit>
void for_each_tap(const Window& window, const Shape& input, int out_y, int out_x, Visit visit) {
  for (int i = 0; i < window.y.size; ++i) {
    const int y = out_y * window.y.stride - window.y.before + i * window.y.dilation;
    if (y < 0 || y >= input.h) continue;
    for (int j = 0; j < window.x.size; ++j) {
      const int x = out_x * window.x.stride - window.x.before + j * window.x.dilation;
      if (x >= 0 && x < input.w) visit(i * window.x.size + j, y, x);
    }
  }
}

class Evaluator {
 public:
  Evaluator(const Node& node, const std::vector<Tensor>& tensors) : node_(node), tensors_(tensors) {}

  Tensor operator()(const Input& /*unused*/) const { throw std::logic_error("the input is not computed"); }

  Tensor operator()(const Constant& constant) const {
    return {constant.shape, {constant.values.begin(), constant.values.end()}};
  }

  Tensor operator()(const Conv& conv) const {
    const Tensor& input = in();
    const int depth = input.shape.c / conv.groups;
    const std::size_t taps = conv.window.taps();
    const Floats filters = conv.weights.read();
    return generate([&](int filter, int out_y, int out_x) {
      const int first_channel = filter / (conv.filters / conv.groups) * depth;
      const float* weights = filters.data() + taps * depth * filter;
      double sum = 0;
      for_each_tap(conv.window, input.shape, out_y, out_x, [&](int tap, int y, int x) {
        for (int c = 0; c < depth; ++c) sum += weights[c * taps + tap] * at(input, first_channel + c, y, x);
      });
      const double value = activate(conv.activation, sum * conv.scale[filter] + conv.bias[filter]);
      if (node_.inputs.size() == 1) return value;
      return activate(conv.final_activation, value + at(in(1), filter, out_y, out_x));
    });
  }

  Tensor operator()(const Affine& affine) const {
    return generate([&](int c, int y, int x) { return at(in(), c, y, x) * affine.scale[c] + affine.bias[c]; });
  }

  Tensor operator()(const Activate& op) const {
    return generate([&](int c, int y, int x) { return activate(op.activation, at(in(), c, y, x)); });
  }

  Tensor operator()(const NormalizeChannels& op) const {
    using Kind = NormalizeChannels::Kind;
    return generate([&](int c, int y, int x) {
      double shift = op.kind == Kind::shifted_exp ? kLowest : 0;
      for (int k = 0; op.kind == Kind::shifted_exp && k < node_.shape.c; ++k) shift = larger(shift, at(in(), k, y, x));
      const auto share = [&](int k) {
        return op.kind == Kind::relu ? larger(at(in(), k, y, x), 0) : std::exp(at(in(), k, y, x) - shift);
      };
      double sum = op.epsilon;
      for (int k = 0; k < node_.shape.c; ++k) sum += share(k);
      return share(c) / sum;
    });
  }

  Tensor operator()(const Pool& pool) const {
    return generate([&](int c, int out_y, int out_x) {
      double largest = kLowest;
      double sum = 0;
      int cells = 0;
      for_each_tap(pool.window, in().shape, out_y, out_x, [&](int /*tap*/, int y, int x) {
        largest = larger(largest, at(in(), c, y, x));
        sum += at(in(), c, y, x);
        ++cells;
      });
      return pool.kind == Pool::Kind::max ? largest : sum / cells;
    });
  }

  Tensor operator()(const ChannelMax& op) const {
    return generate([&](int c, int y, int x) {
      double largest = kLowest;
      for (int k = c; k < in().shape.c; k += op.channels) largest = larger(largest, at(in(), k, y, x));
      return largest;
    });
  }

  Tensor operator()(const Concat& /*unused*/) const {
    Tensor out{node_.shape, {}};
    for (const NodeId part : node_.inputs) {
      out.values.insert(out.values.end(), tensors_[part].values.begin(), tensors_[part].values.end());
    }
    return out;
  }

  Tensor operator()(const Slice& slice) const {
    return generate([&](int c, int y, int x) { return at(in(), slice.first + c, y, x); });
  }

  Tensor operator()(const Add& add) const {
    return generate([&](int c, int y, int x) {
      double sum = 0;
      for (std::size_t i = 0; i < node_.inputs.size(); ++i) {
        if (c < in(i).shape.c)
          sum += at(in(i), c, y, x) * (add.weights.empty() ? 1 : add.weights[i * node_.shape.c + c]);
      }
      return activate(add.activation, sum);
    });
  }

  Tensor operator()(const Multiply& multiply) const {
    const Shape factor = in(1).shape;
    return generate([&](int c, int y, int x) {
      return activate(multiply.activation, at(in(0), c, y, x) * at(in(1), c % factor.c, y % factor.h, x % factor.w));
    });
  }

  Tensor operator()(const Upsample& upsample) const {
    return generate([&](int c, int y, int x) { return at(in(), c, y / upsample.factor, x / upsample.factor); });
  }

  Tensor operator()(const Shuffle& shuffle) const {
    Tensor out{node_.shape, std::vector<float>(node_.shape.size())};
    for (std::size_t i = 0; i < out.values.size(); ++i) {
      out.values[i] = in().values[shuffle_source(shuffle.kind, shuffle.stride, in().shape, i)];
    }
    return out;
  }

  Tensor operator()(const Softmax& softmax) const {
    Tensor out = in();
    const auto run = static_cast<std::ptrdiff_t>(out.values.size() / softmax.groups);
    for (auto first = out.values.begin(); first != out.values.end(); first += run) {
      const double largest = *std::max_element(first, first + run);
      const auto share = [&](float value) { return std::exp((value - largest) / softmax.temperature); };
      double sum = 0;
      std::for_each(first, first + run, [&](float value) { sum += share(value); });
      std::transform(first, first + run, first, [&](float value) { return static_cast<float>(share(value) / sum); });
    }
    return out;
  }

  Tensor operator()(const Attention& op) const {
    const std::size_t pixels = node_.shape.pixels();
    const std::size_t run = pixels / op.areas;
    Tensor out{node_.shape, std::vector<float>(node_.shape.size())};
    std::vector<double> shares(run);
    for (int head = 0; head < op.heads; ++head) {
      const auto value = [&](int input, const Attention::Channels& place, int c, std::size_t pixel) -> double {
        return in(input).values[(place.first + head * place.head_stride + c) * pixels + pixel];
      };
      for (std::size_t query = 0; query < pixels; ++query) {
        const std::size_t first = query / run * run;
        double largest = kLowest;
        for (std::size_t key = 0; key < run; ++key) {
          double product = 0;
          for (int c = 0; c < op.key_channels; ++c)
            product += value(0, op.queries, c, query) * value(1, op.keys, c, first + key);
          shares[key] = op.scale * product;
          largest = larger(largest, shares[key]);
        }
        double sum = 0;
        for (double& share : shares) sum += share = std::exp(share - largest);
        for (int c = 0; c < op.value_channels; ++c) {
          double mixed = 0;
          for (std::size_t key = 0; key < run; ++key) mixed += shares[key] * value(2, op.values, c, first + key);
          out.values[(head * op.value_channels + c) * pixels + query] = static_cast<float>(mixed / sum);
        }
      }
    }
    return out;
  }

 private:
  const Tensor& in(std::size_t index = 0) const { return tensors_[node_.inputs[index]]; }

  template <class Formula>
  Tensor generate(Formula formula) const {
    const Shape shape = node_.shape;
    Tensor out{shape, std::vector<float>(shape.size())};
    auto value = out.values.begin();
    for (int c = 0; c < shape.c; ++c) {
      for (int y = 0; y < shape.h; ++y) {
        for (int x = 0; x < shape.w; ++x) *value++ = static_cast<float>(formula(c, y, x));
      }
    }
    return out;
  }

  const Node& node_;
  const std::vector<Tensor>& tensors_;
};

}  // namespace

Tensor evaluate(const Node& node, const std::vector<Tensor>& tensors) {
  return std::visit(Evaluator(node, tensors), node.op);
}

}  // namespace detector::reference
