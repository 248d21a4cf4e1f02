#include "backends/cuda/steps.h"

#include <algorithm>
#include <utility>

#include "backends/cuda/kernels/all.h"
#include "base/error.h"
#include "base/text.h"

namespace detector::cuda {
namespace {

ConvProblem batched_problem(const CudaPlan& plan, NodeId id, int batch) {
  ConvProblem problem = plan.constants[id].problem;
  problem.batch = batch;
  return problem;
}

template <class T>
View<T> channels_of(View<T> view, int first, int count) {
  view.data += first;
  view.shape.c = count;
  return view;
}

template <class T>
class StepMaker {
 public:
  StepMaker(const CudaPlan& plan, const Arena<T>& arena, Convolver& convolver, const Convolutions& convolutions,
            const Stream& stream, NodeId id)
      : plan_(plan), arena_(arena), convolver_(convolver), convolutions_(convolutions), stream_(stream), id_(id) {}

  Step make() {
    step_.description = {node().layer, describe(node().op), "own kernel", node().shape,
                         constants().flop * arena_.batch()};
    std::visit(*this, node().op);
    if (plan_.layout.nodes[id_].needs_repacking) copy(arena_.home(id_), arena_.packed(id_), false);
    return std::move(step_);
  }

  void operator()(const Input& /*unused*/) {}
  void operator()(const Constant& /*unused*/) { add(ImportPlanes<T>{out(), weights(), 1}); }

  void operator()(const Conv& conv) {
    const View<T> residual = node().inputs.size() == 2 ? in(1) : View<T>{};
    const Finish<T> finish{out(), bias(), residual, conv.activation, conv.final_activation};
    if (residual.data != nullptr) step_.description.operation += " + residual";
    if (!is_library_conv(plan_.graph, id_)) {
      step_.description.kernel = "depthwise";
      return add(Depthwise<T>{in(), weights(), conv.window, finish});
    }
    const ConvProblem problem = batched_problem(plan_, id_, arena_.batch());
    const ConvChoice& choice = convolutions_.choices[id_];
    step_.description.kernel = choice.name + (conv.groups == 1 ? "" : concat(", as ", problem.groups, " groups"));
    step_.description.workspace_bytes = choice.workspace_bytes;
    const View<T> sums = arena_.scratch(id_);
    const ConvOperands operands{arena_.packed(node().inputs[0]).data, weights(), sums.data,
                                convolutions_.workspace.get()};
    step_.launches.push_back(convolver_.bind(problem, choice, operands));
    add(Epilogue<T>{sums, finish});
  }

  void operator()(const Affine& /*unused*/) { add(WeightedSum<T>{out(), {in(), weights()}, {}, bias()}); }
  void operator()(const Activate& op) { add(WeightedSum<T>{out(), {in()}, {}, nullptr, op.activation}); }

  void operator()(const NormalizeChannels& op) {
    using Kind = NormalizeChannels::Kind;
    add(ChannelShares<T>{out(), in(), op.kind != Kind::relu, op.kind == Kind::shifted_exp, op.epsilon},
        arena_.pixels(node().shape));
  }

  void operator()(const Pool& pool) { add(Pooling<T>{out(), in(), pool.window, pool.kind == Pool::Kind::mean}); }
  void operator()(const ChannelMax& /*unused*/) { add(ChannelPooling<T>{out(), in()}); }

  void operator()(const Concat& /*unused*/) {
    int first = 0;
    for (const NodeId part : node().inputs) {
      const int channels = plan_.graph.shape(part).c;
      const bool is_last = first + channels == node().shape.c;
      copy(arena_.home(part), channels_of(arena_.home(id_), first, channels), first % kLanes != 0,
           is_last ? padded(node().shape.c) - first : channels);
      first += channels;
    }
  }

  void operator()(const Slice& slice) {
    copy(channels_of(in(), slice.first, slice.channels), arena_.home(id_), slice.first % kLanes != 0);
  }

  void operator()(const Add& op) {
    const std::size_t count = node().inputs.size();
    const auto term = [&](std::size_t i) {
      if (i == count) return Term<T>{};
      return Term<T>{in(i), weights() == nullptr ? nullptr : weights() + i * padded(node().shape.c)};
    };
    Term<T> so_far = term(0);
    for (std::size_t i = 1; i < std::max<std::size_t>(count, 2); ++i) {
      add(WeightedSum<T>{out(), so_far, term(i), nullptr, i + 1 >= count ? op.activation : Activation::linear});
      so_far = {arena_.home(id_)};
    }
  }

  void operator()(const Multiply& op) { add(Product<T>{out(), in(0), in(1), op.activation}); }
  void operator()(const Upsample& op) { add(Enlarge<T>{out(), in(), static_cast<unsigned>(op.factor)}); }
  void operator()(const Shuffle& op) { add(Rearrange<T>{out(), in(), op.kind, op.stride}); }

  void operator()(const Attention& op) {
    const AttentionLayout layout = attention_layout(op, node().shape);
    auto* scratch = reinterpret_cast<Lanes*>(arena_.scratch(id_).data);
    const auto heads_of = [&](std::size_t input, const Attention::Channels& at) {
      return HeadChannels<T>{channels_of(in(input), at.first, in(input).shape.c - at.first), at.head_stride};
    };
    const std::size_t problems = std::size_t{layout.heads} * op.areas * arena_.batch();
    add(AttentionGather<T>{layout, scratch, heads_of(0, op.queries), heads_of(1, op.keys), heads_of(2, op.values),
                           op.scale},
        problems * layout.gathered());
    add(AttentionMix{layout, scratch}, problems * layout.parts() * layout.chunks() * layout.pixels);
    add(AttentionMerge<T>{out(), layout, scratch});
  }

  void operator()(const Softmax& op) {
    const SoftmaxSums<T> sums{in(), static_cast<unsigned>(op.groups), op.temperature,
                              reinterpret_cast<SoftmaxSum*>(arena_.scratch(id_).data)};
    add(sums, std::size_t{sums.groups} * arena_.batch());
    add(SoftmaxShares<T>{out(), sums});
  }

 private:
  const Node& node() const { return plan_.graph.nodes[id_]; }
  const NodeConstants& constants() const { return plan_.constants[id_]; }
  const float* weights() const { return static_cast<const float*>(constants().weights.get()); }
  const float* bias() const { return static_cast<const float*>(constants().bias.get()); }
  View<T> in(std::size_t index = 0) const { return arena_.home(node().inputs[index]); }
  Target<T> out() const { return arena_.target(id_); }

  template <class Kernel>
  void add(const Kernel& kernel, std::size_t elements) {
    step_.launches.push_back([&stream = stream_, kernel, elements] { stream.launch(kernel, elements); });
  }

  template <class Kernel>
  void add(const Kernel& kernel) {
    add(kernel, arena_.packs(node().shape));
  }

  // Writes `lanes` channels of `to`, those beyond the source's as zero; by default, up to the end of the last pack.
  void copy(const View<T>& from, const View<T>& to, bool off_pack, int lanes = 0) {
    if (from.data == to.data) return;  // Its producer wrote it there.
    step_.description.kernel = "copy";
    if (lanes == 0) lanes = padded(to.shape.c);
    if (!off_pack && lanes % kLanes == 0) {
      return add(WeightedSum<T>{arena_.plain_target(id_, to), {from}}, arena_.packs(to.shape));
    }
    add(CopyChannels<T>{channels_of(to, 0, lanes), from}, arena_.pixels(to.shape) * lanes);
  }

  const CudaPlan& plan_;
  const Arena<T>& arena_;
  Convolver& convolver_;
  const Convolutions& convolutions_;
  const Stream& stream_;
  NodeId id_;
  Step step_;
};

}  // namespace

Convolutions choose_convolutions(const CudaPlan& plan, Convolver& convolver, int batch) {
  Convolutions result{std::vector<ConvChoice>(plan.graph.nodes.size()), nullptr};
  for (std::size_t limit = plan.options.workspace_bytes;;) {
    std::size_t needed = 0;
    for (NodeId id = 0; id <= plan.graph.last(); ++id) {
      if (!is_library_conv(plan.graph, id)) continue;
      result.choices[id] = plan.choose(convolver, batched_problem(plan, id, batch), limit);
      needed = std::max(needed, result.choices[id].workspace_bytes);
    }
    convolver.end_tuning();
    try {
      result.workspace = allocate(needed, "workspace");
    } catch (const OutOfMemory&) {
      if (needed > limit) throw;  // It cannot shrink any further.
      limit = needed / 2;
      continue;
    }
    if (limit < plan.options.workspace_bytes) {
      warn(plan.options.log, {},
           "GPU memory is short, so the workspace shrank to " + describe_bytes(static_cast<double>(needed)),
           "free some if that is slower");
    }
    return result;
  }
}

template <class T>
std::vector<Step> make_steps(const CudaPlan& plan, const Arena<T>& arena, Convolver& convolver,
                             const Convolutions& convolutions, const Stream& stream) {
  std::vector<Step> steps;
  for (NodeId id = 1; id <= plan.graph.last(); ++id) {
    Step step = StepMaker<T>(plan, arena, convolver, convolutions, stream, id).make();
    if (!step.launches.empty()) steps.push_back(std::move(step));
  }
  return steps;
}

template std::vector<Step> make_steps(const CudaPlan&, const Arena<Half>&, Convolver&, const Convolutions&,
                                      const Stream&);
template std::vector<Step> make_steps(const CudaPlan&, const Arena<float>&, Convolver&, const Convolutions&,
                                      const Stream&);

}  // namespace detector::cuda
