#include "backends/reference/reference_backend.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "backends/reference/evaluate.h"
#include "base/clock.h"
#include "base/memory.h"
#include "graph/resize.h"
#include "runtime/host_executor.h"

namespace detector::reference {
namespace {

class ReferenceExecutor : public HostExecutor {
 public:
  explicit ReferenceExecutor(const Graph& graph)
      : graph_(graph), decoders_(head_decoders(graph)), tensors_(graph.nodes.size()) {}

  std::vector<StepProfile> profile(const Request& request, int runs) override {
    load_input(request, 0);
    std::vector<StepProfile> steps;
    for (NodeId id = 1; id <= graph_.last(); ++id) {
      const Node& node = graph_.nodes[id];
      std::vector<double> times(runs);
      for (double& ms : times) {
        const Stopwatch watch;
        for (int image = 0; image < request.count; ++image) tensors_[id] = evaluate(node, tensors_);
        ms = watch.ms();
      }
      steps.push_back(
          {node.layer, describe(node.op), "reference", node.shape, graph_.flop(id) * request.count, 0, median(times)});
    }
    return steps;
  }

 private:
  void load_input(const Request& request, int image) {
    const Shape shape = graph_.input_shape();
    if (request.frames != nullptr) {
      tensors_[0] = input_tensor(request.frames[image], shape, request.preprocessing);
    } else {
      const float* first = request.tensors + image * shape.size();
      tensors_[0] = {shape, {first, first + shape.size()}};
    }
  }

  void run(const Request& request, int image, Response& response) override {
    Stopwatch watch;
    load_input(request, image);
    response.times.prepare_ms += watch.lap_ms();
    for (NodeId id = 1; id <= graph_.last(); ++id) {
      tensors_[id] = evaluate(graph_.nodes[id], tensors_);
      const std::vector<float>& values = tensors_[id].values;
      const bool finite = std::all_of(values.begin(), values.end(), [](float value) { return std::isfinite(value); });
      if (!finite && !response.non_finite_layer) response.non_finite_layer = graph_.nodes[id].layer;
    }
    response.times.network_ms += watch.lap_ms();
    if (request.threshold) {
      Candidates& candidates = response.candidates[image];
      candidates.reset(graph_.classes(), graph_.extras());
      if (graph_.prototypes && request.prototypes) candidates.prototypes = tensors_[*graph_.prototypes];
      for (const HeadDecoder& decoder : decoders_) {
        decoder.decode(head_values(tensors_[decoder.head.input]), *request.threshold, candidates);
      }
    } else {
      response.tensors[image].clear();
      for (const NodeId output : graph_.outputs) response.tensors[image].push_back(tensors_[output]);
    }
    response.times.decode_ms += watch.lap_ms();
  }

  const Graph& graph_;
  std::vector<HeadDecoder> decoders_;
  std::vector<Tensor> tensors_;
};

class ReferencePlan : public Plan {
 public:
  explicit ReferencePlan(Graph graph) : graph_(std::move(graph)) {
    // The weights may lie in their file, which can change once the model has loaded.
    for (Node& node : graph_.nodes) {
      if (auto* conv = std::get_if<Conv>(&node.op)) conv->weights = conv->weights.read();
    }
  }

  std::unique_ptr<Executor> open(int /*batch*/) const override {
    double values = 0;
    for (const Node& node : graph_.nodes) values += static_cast<double>(node.shape.size());
    require_memory(values * sizeof(float), "the network's tensors");
    return std::make_unique<ReferenceExecutor>(graph_);
  }

  int threads() const override { return 1; }

 private:
  Graph graph_;
};

class ReferenceDevice : public Device {
 public:
  DeviceInfo info() const override { return {"reference", "reference", "naive loops in double precision"}; }

  std::shared_ptr<const Plan> compile(const Graph& graph, const CompileOptions& /*options*/) const override {
    return std::make_shared<ReferencePlan>(graph);
  }
};

}  // namespace

std::unique_ptr<Device> open_device() { return std::make_unique<ReferenceDevice>(); }

}  // namespace detector::reference
