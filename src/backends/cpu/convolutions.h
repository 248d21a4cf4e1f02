// The algorithms for convolutions. Each `add_` function appends the steps for one node, or for a fused run of them.
#pragma once

#include <optional>

#include "backends/cpu/program.h"

namespace detector::cpu {

/// A convolution node with its shapes.
struct ConvNode {
  ConvNode(const Graph& graph, NodeId node_id);

  bool is_pointwise() const { return conv.groups == 1 && conv.window == Window{}; }

  NodeId id;
  const Conv& conv;
  NodeId input;
  std::optional<NodeId> residual;
  Shape in;
  Shape out;
  Activation activation;
  Activation final_activation;
};

/// Any convolution, as a matrix product that reads the input where it lies.
void add_direct(ProgramBuilder& builder, const ConvNode& node);

bool direct_takes_pairs(const ConvNode& node, const Isa& isa, const Resources& resources);

/// For a pointwise convolution that only adds products to its residual, which is an Upsample. The sums start from the
/// small map's pixels, so the large one is never stored. The final activation is applied too.
bool suits_resuming(const ConvNode& node);
void add_resumed(ProgramBuilder& builder, const ConvNode& node);

/// For a first layer of few channels. With `pool`, a 2×2 max-pool of its output is all that is written.
bool suits_stem(const ConvNode& node);
void add_stem(ProgramBuilder& builder, const ConvNode& node, std::optional<NodeId> pool);

bool suits_winograd(const ConvNode& node, const Resources& resources);
bool winograd_takes_pairs(const ConvNode& node, const Isa& isa, const Resources& resources);
void add_winograd(ProgramBuilder& builder, const ConvNode& node, std::optional<NodeId> pool);

/// A convolution that is depthwise or has small groups, with the pointwise ones before and after it if nothing else
/// needs the tensors between.
struct DepthwiseBlock {
  std::optional<ConvNode> expand;
  ConvNode depthwise;
  std::optional<ConvNode> project;
};
bool suits_depthwise(const ConvNode& node);
/// Whether the node can be the `expand` or `project` of that convolution.
bool suits_block(const ConvNode& node, const ConvNode& depthwise);
/// Whether a block gains from holding its `project`, which makes threads share it by rows and repeat some of them.
bool gains_from_projecting(const DepthwiseBlock& block, int threads);
void add_depthwise(ProgramBuilder& builder, const DepthwiseBlock& block);

/// What follows a convolution's sum.
class ConvEpilogue {
 public:
  ConvEpilogue() = default;
  ConvEpilogue(ProgramBuilder& builder, const ConvNode& node);

  /// For outputs from that pixel and filter on. A final activation that is no leaky ReLU is left to a later step.
  Epilogue at(const Workspace& space, std::ptrdiff_t pixel, int filter) const {
    return {first_, residual_ ? space.address(residual_, pixel, filter) : nullptr, residual_.stride, final_slope_};
  }
  const float* bias(const Workspace& space, int filter) const { return space.weights + bias_ + filter; }

 private:
  FusedActivation first_;
  View residual_;
  float final_slope_ = 1;
  std::size_t bias_ = 0;
};

/// The weights of consecutive filters, read from the model's file. Each packing task reads its own, into its cache.
class FilterRange {
 public:
  /// Filters beyond the convolution's last are left out.
  FilterRange(const Conv& conv, int first, int end);

  /// By its number in the convolution.
  const float* operator[](int filter) const { return values_.data() + (filter - first_) * length_; }

 private:
  int first_;
  std::size_t length_;
  Floats values_;
};

/// The part of a convolution's weights that one Product takes. Its segments are the taps.
struct Slab {
  int first_filter = 0;
  int filters = 0;
  int first_channel = 0;
  int channels = 0;
  int first_tap = 0;
  int taps = 1;
  std::size_t offset = 0;        ///< In Workspace::weights.
  std::size_t gains_offset = 0;  ///< Of its channels' gains, in pairs.
};

/// Has the slabs packed end to end, scaled, and sets their offsets. Weights between different groups are zero. With
/// `pairs`, which takes one tap, each slab starts with the scales of its filters.
void pack_slabs(ProgramBuilder& builder, const ConvNode& node, std::vector<Slab>& slabs,
                const PairKernels* pairs = nullptr);

/// Writes the scaled weights of `width` filters as [channel][tap][filter], with those strides, from a slab's corner.
/// What lies outside the convolution, or outside a filter's group, is zero.
void pack_panel(const ConvNode& node, const FilterRange& filters, const Slab& slab, int width,
                std::size_t channel_stride, std::size_t tap_stride, float* out);

}  // namespace detector::cpu
