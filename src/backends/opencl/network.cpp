#include "backends/opencl/network.h"

#include <algorithm>
#include <map>

#include "backends/opencl/pictures.h"
#include "backends/opencl/tuning.h"
#include "base/text.h"
#include "passes/optimize.h"

namespace detector::opencl {
namespace {

// One work-item walks a whole window, so a large one, such as a global average, would leave the device idle.
constexpr int kMostPoolTaps = 64;

void list_results(const Graph& graph, Network& network) {
  std::map<NodeId, std::size_t> listed;
  const auto place_of = [&](NodeId id) {
    const auto [entry, is_new] = listed.emplace(id, listed.size());
    if (is_new)
      network.results.push_back({export_step(graph, network.layout, id), graph.shape(id), graph.nodes[id].layer});
    return entry->second;
  };
  for (const NodeId id : graph.outputs) {
    network.output_results.push_back(place_of(id));
    network.results[place_of(id)].is_output = true;
  }
  if (graph.prototypes) network.results[place_of(*graph.prototypes)].is_prototypes = true;
  network.record_format = record_format(graph);
  for (const HeadDecoder& decoder : head_decoders(graph)) network.boxes += decoder.box_count();
}

void require_room_for_weights(const Graph& graph, const Session& session, std::size_t value_bytes) {
  double total = 0;
  for (const Node& node : graph.nodes) {
    const auto* conv = std::get_if<Conv>(&node.op);
    if (conv != nullptr) total += static_cast<double>(conv->weights.size() * value_bytes);
  }
  session.require_total(total, "the network's weights");
}

Network::Operation& upload(Network& network, std::vector<Network::Operation>& list, Lowered lowered,
                           Watchdog& watchdog) {
  Network::Operation& operation = list.emplace_back();
  operation.step = std::move(lowered.step);
  Bytes& constants = lowered.constants;
  if (constants.empty()) return operation;
  const std::string what = "the weights of " + describe_layer(operation.step.arguments.layer);
  network.session->require_allocation(constants.size(), what);
  network.constant_bytes += static_cast<double>(constants.size());
  watchdog.run([&network, &operation, what, bytes = std::move(constants)](Progress& progress) {
    progress.note("uploading " + what);
    operation.constants = network.session->allocate(CL_MEM_READ_ONLY, bytes.size(), bytes.data());
  });
  return operation;
}

}  // namespace

std::size_t Network::input_bytes(int batch) const {
  return std::max(input.size() * sizeof(float), input.c <= kMaxPictureChannels ? picture_bytes(input) : 0) * batch;
}

void Network::require_room(int batch) const {
  double total = 0;
  const auto require = [&](std::size_t bytes, const std::string& what) {
    session->require_allocation(bytes, concat(what, batch > 1 ? concat(" at batch ", batch) : ""));
    total += static_cast<double>(bytes);
  };
  for (const Layout::Room& buffer : layout.buffers) {
    require(layout.values(buffer, batch) * program->value_bytes(), describe_layer(buffer.layer));
  }
  for (int slot = 0; slot < 2; ++slot) {
    require(input_bytes(batch), describe_layer(-1));
    require(list_bytes(batch), "the list of boxes");
    for (const Result& result : results) {
      require(result.shape.size() * batch * sizeof(float), describe_layer(result.layer));
    }
  }
  session->require_total(total, "the network's tensors", constant_bytes);
}

std::shared_ptr<const Network> compile_network(const std::shared_ptr<Session>& session, const Graph& source,
                                               const CompileOptions& options) {
  const Graph graph = separate_pools(source, kMostPoolTaps);
  const std::shared_ptr<Network> network = make_guarded<Network>(session->health, session->settings.deadline_s);
  const std::lock_guard<std::mutex> lock(session->compiling);
  Program& program = obtain_program(*session, options.precision == Precision::fp16, options.log);
  network->session = session;
  network->program = &program;
  network->input = graph.input_shape();
  network->layout = plan_layout(graph);
  network->resize = resize_step(graph, network->layout);
  list_results(graph, *network);
  network->require_room(1);
  require_room_for_weights(graph, *session, program.value_bytes());

  Watchdog watchdog(session->health, session->settings.deadline_s);
  Tuner tuner(*session, program, watchdog, options);
  tuner.measure_speed();
  for (NodeId id = 0; id <= graph.last(); ++id) {
    const Node& node = graph.nodes[id];
    for (Lowered& lowered : lower(graph, network->layout, id, program.half)) {
      Network::Operation& operation = upload(*network, network->operations, std::move(lowered), watchdog);
      Step& step = operation.step;
      if (step.kernel == Kernel::convolve_direct) step.kernel = tuner.choose(step, operation.constants.get());
      operation.description = {node.layer, describe(node.op),
                               concat(name_of(step.kernel), program.half ? ", FP16" : ", FP32"), node.shape,
                               graph.flop(id)};
    }
  }
  for (const HeadDecoder& decoder : head_decoders(graph)) {
    upload(*network, network->decoders, decode_step(decoder, network->record_format, network->layout), watchdog);
  }
  return network;
}

}  // namespace detector::opencl
