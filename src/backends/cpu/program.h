// Collecting the steps of a network, with the memory and the weights that they need.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "backends/cpu/buffer.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/resources.h"
#include "backends/cpu/step.h"
#include "graph/graph.h"
#include "passes/memory_plan.h"

namespace detector::cpu {

/// Whole vectors, and more where that suits the cache.
std::ptrdiff_t pixel_stride(int channels, int lanes, Storage storage);

struct Program {
  /// A line of the profile. It covers the steps up to the next line's.
  struct Line {
    StepProfile profile;
    int first_step = 0;
    double needed_flop = 0;  ///< By the algorithm that was chosen.
    double pair_flop = 0;    ///< The part of that in 16-bit arithmetic.
  };

  const Kernels* kernels = nullptr;
  const PairKernels* pairs = nullptr;  ///< Null in FP32.
  int threads = 1;
  std::vector<std::unique_ptr<const Step>> steps;
  std::vector<Line> lines;
  View input;
  bool reads_planes = false;  ///< Only a stem reads the input, and it can take Workspace::planes instead.
  std::vector<View> results;  ///< As Graph::results.
  ArenaLayout arena;
  std::size_t scratch_floats = 0;  ///< For each thread.
  Buffer weights;
  Buffer zeros;

  /// What each context adds.
  std::size_t context_bytes() const { return arena.bytes + threads * scratch_floats * sizeof(float); }
};

/// A step's constructor asks this for its tensors and weights; the step is then added.
class ProgramBuilder {
 public:
  /// `storages` has one for each node.
  ProgramBuilder(const Graph& graph, const Isa& isa, Precision precision, const Resources& resources,
                 std::vector<Storage> storages);

  const Graph& graph() const { return graph_; }
  const Kernels& kernels() const { return *program_.kernels; }
  /// In FP32 it has no pairs.
  Isa isa() const { return {program_.kernels, program_.pairs}; }
  Precision precision() const { return precision_; }
  int threads() const { return program_.threads; }
  const Resources& resources() const { return resources_; }
  const Caches& caches() const { return resources_.caches; }
  int whole_vectors(int channels) const { return round_up(channels, kernels().lanes); }

  /// Keeps the tensor alive for the next step. The node's own step may write whole vectors to it.
  View use(NodeId id);
  /// Whether the channels of `part` already lie in `whole`, from that one on.
  bool lies_in(NodeId part, NodeId whole, int first_channel) const;
  /// Memory that lives for the next `steps` steps.
  View temporary(std::size_t floats, int steps);
  void need_scratch(std::size_t floats);
  void need_zeros(std::size_t floats);

  /// Writes one of the parts of a step's weights, given the start of them all. Parts are packed in parallel.
  using Packer = std::function<void(float* weights, int part)>;
  /// Returns where in Workspace::weights they will be.
  std::size_t add_weights(std::size_t floats, int parts, Packer packer);

  /// Starts a line of the profile for the steps that compute these nodes.
  void start_line(const std::vector<NodeId>& nodes);
  /// For an algorithm that needs less arithmetic than the direct one.
  void set_needed_flop(double flop) { program_.lines.back().needed_flop = flop; }
  /// Notes that so much of the line's arithmetic is in pairs.
  void add_pair_flop(double flop) { program_.lines.back().pair_flop += flop; }
  /// `kernel` names the algorithm, unless the line has a name already.
  void add(std::unique_ptr<const Step> step, const std::string& kernel = "");

  /// Lays out the arena and packs the weights. Throws Error if they would not fit in memory, or cannot be read.
  Program finish();

 private:
  struct Packing {
    std::size_t offset;
    int parts;
    Packer packer;
  };
  class PackingWork;

  int next_step() const { return static_cast<int>(program_.steps.size()); }
  void note_workspace(std::size_t floats);

  const Graph& graph_;
  Precision precision_;
  Resources resources_;
  std::vector<Storage> storages_;
  Storage line_storage_ = Storage::fp32;  ///< Of what the current line writes.
  std::vector<ChannelView> aliases_;
  std::vector<Block> blocks_;  ///< One for each node, empty unless it owns memory; then the temporaries.
  std::vector<Packing> packings_;
  std::size_t weight_floats_ = 0;
  std::size_t zero_floats_ = 0;
  Program program_;
};

}  // namespace detector::cpu
