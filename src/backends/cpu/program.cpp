#include "backends/cpu/program.h"

#include <algorithm>
#include <atomic>
#include <climits>
#include <exception>
#include <utility>

#include "base/memory.h"
#include "base/text.h"
#include "base/thread_team.h"

namespace detector::cpu {

std::ptrdiff_t pixel_stride(int channels, int lanes, Storage storage) {
  // At a multiple of 1 KB, the pixels of a tile would crowd into a few of the cache's sets.
  constexpr int kCrowdedLines = 16;
  const int line = static_cast<int>(kCacheLineFloats * sizeof(float)) / value_bytes(storage);
  const int stride = round_up(channels, lanes);
  return stride % (kCrowdedLines * line) == 0 ? stride + line : stride;
}

ProgramBuilder::ProgramBuilder(const Graph& graph, const Isa& isa, Precision precision, const Resources& resources,
                               std::vector<Storage> storages)
    : graph_(graph),
      precision_(precision),
      resources_(resources),
      storages_(std::move(storages)),
      blocks_(graph.nodes.size()) {
  const Kernels& kernels = *isa.kernels;
  program_.kernels = &kernels;
  if (precision == Precision::half) program_.pairs = isa.pairs;
  program_.threads = resources.threads;
  // Kernels write whole vectors, which must not spill into a neighbour's channels.
  aliases_ = alias_channels(graph, [&](NodeId part, NodeId whole, int first) {
    const int channels = graph.shape(part).c;
    const bool only_read = whole < part;
    return only_read || channels % kernels.lanes == 0 ||
           (first % kernels.lanes == 0 && first + channels == graph.shape(whole).c);
  });
  program_.input = use(0);
}

View ProgramBuilder::use(NodeId id) {
  const ChannelView alias = aliases_[id];
  const Shape& whole = graph_.shape(alias.owner);
  // The input has no spare lanes, so that a row of its windows is one run of values.
  const std::ptrdiff_t stride = alias.owner == 0 ? whole.c : pixel_stride(whole.c, kernels().lanes, storages_[id]);
  Block& block = blocks_[alias.owner];
  if (block.bytes == 0) {
    // An absurd size is refused before a step plans its tasks, or a sum of sizes wraps around.
    const double bytes = static_cast<double>(whole.pixels()) * static_cast<double>(stride) * value_bytes(storages_[id]);
    if (bytes > INT_MAX) require_memory(bytes, "the network's tensors");
    block = {static_cast<std::size_t>(bytes), next_step(), 0};
  }
  block.last_step = next_step();
  return {alias.owner, alias.first_channel, stride, graph_.shape(id), storages_[id]};
}

bool ProgramBuilder::lies_in(NodeId part, NodeId whole, int first_channel) const {
  return aliases_[part] == ChannelView{aliases_[whole].owner, aliases_[whole].first_channel + first_channel};
}

View ProgramBuilder::temporary(std::size_t floats, int steps) {
  note_workspace(floats);
  blocks_.push_back({floats * sizeof(float), next_step(), next_step() + steps - 1});
  return {static_cast<int>(blocks_.size()) - 1, 0, 0, {}};
}

void ProgramBuilder::need_scratch(std::size_t floats) {
  note_workspace(floats * threads());
  program_.scratch_floats = std::max(program_.scratch_floats, round_up(floats, kCacheLineFloats));
}

void ProgramBuilder::note_workspace(std::size_t floats) {
  program_.lines.back().profile.workspace_bytes += floats * sizeof(float);
}

void ProgramBuilder::need_zeros(std::size_t floats) { zero_floats_ = std::max(zero_floats_, floats); }

std::size_t ProgramBuilder::add_weights(std::size_t floats, int parts, Packer packer) {
  packings_.push_back({weight_floats_, parts, std::move(packer)});
  weight_floats_ += round_up(floats, kCacheLineFloats);
  return packings_.back().offset;
}

void ProgramBuilder::start_line(const std::vector<NodeId>& nodes) {
  if (!program_.lines.empty() && program_.lines.back().first_step == next_step()) program_.lines.pop_back();
  StepProfile profile;
  profile.layer = graph_.nodes[nodes.front()].layer;
  profile.output = graph_.shape(nodes.back());
  for (const NodeId id : nodes) {
    profile.operation += concat(id == nodes.front() ? "" : " + ", describe(graph_.nodes[id].op));
    profile.flop += graph_.flop(id);
  }
  line_storage_ = storages_[nodes.back()];
  program_.lines.push_back({profile, next_step(), profile.flop});
}

void ProgramBuilder::add(std::unique_ptr<const Step> step, const std::string& kernel) {
  Program::Line& line = program_.lines.back();
  std::string& name = line.profile.kernel;
  if (name.empty()) {
    const PairKernels* pairs = line.pair_flop > 0 ? program_.pairs : nullptr;
    name = pairs != nullptr ? concat(pairs->name, " ", kernel, " in ", pairs->format)
                            : concat(kernels().name, " ", kernel);
    if (line_storage_ == Storage::fp16) name += ", stores fp16";
  }
  program_.steps.push_back(std::move(step));
}

/// A stage for each packing.
class ProgramBuilder::PackingWork : public ThreadTeam::Work {
 public:
  PackingWork(const std::vector<Packing>& packings, float* weights) : packings_(packings), weights_(weights) {}

  void run_on(int threads) {
    std::vector<int> tasks;
    tasks.reserve(packings_.size());
    for (const Packing& packing : packings_) tasks.push_back(packing.parts);
    ThreadTeam(threads, tasks).run(*this);
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void run(int stage, int task, int /*thread*/) noexcept override {
    try {
      if (!failed_) packings_[stage].packer(weights_ + packings_[stage].offset, task);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
  }

  const std::vector<Packing>& packings_;
  float* weights_;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

Program ProgramBuilder::finish() {
  if (program_.lines.back().first_step == next_step()) program_.lines.pop_back();
  for (const NodeId id : graph_.results()) program_.results.push_back(use(id));
  program_.arena = pack_arena(blocks_, kCacheLineFloats * sizeof(float));
  require_memory(static_cast<double>(weight_floats_ + zero_floats_) * sizeof(float) +
                     static_cast<double>(program_.context_bytes()),
                 "the network's weights and tensors");
  program_.zeros = Buffer::zeros(zero_floats_);
  program_.weights = Buffer(weight_floats_);
  PackingWork(packings_, program_.weights.data()).run_on(threads());
  return std::move(program_);
}

}  // namespace detector::cpu
