// One executor's tensors, as kernels see them.
#pragma once

#include "backends/cuda/kernels/tensor.h"
#include "backends/cuda/plan.h"

namespace detector::cuda {

template <class T>
class Arena {
 public:
  Arena(const CudaPlan& plan, int batch)
      : plan_(plan),
        batch_(batch),
        memory_(allocate(bytes(), "tensors")),
        status_(allocate(sizeof(RunStatus), "status")) {}

  int batch() const { return batch_; }
  void* data() const { return memory_.get(); }
  std::size_t bytes() const { return plan_.layout.arena_bytes * batch_; }
  RunStatus* status() const { return static_cast<RunStatus*>(status_.get()); }

  View<T> home(NodeId id) const { return view(id, layout(id).home); }
  View<T> packed(NodeId id) const { return view(id, layout(id).packed); }
  View<T> scratch(NodeId id) const { return view(id, layout(id).scratch); }

  /// The node's home, and the copy that its kernel writes on the way.
  Target<T> target(NodeId id) const {
    Target<T> result = plain_target(id, home(id));
    if (const std::optional<NodeId> copied = layout(id).mirrors) {
      result.mirror = packed(*copied);
      result.mirror_first = layout(*copied).home.first_channel - layout(id).home.first_channel;
    }
    return result;
  }

  Target<T> plain_target(NodeId id, const View<T>& view) const {
    return {view, {}, 0, status(), plan_.graph.nodes[id].layer};
  }

  std::size_t pixels(const Shape& shape) const { return shape.pixels() * batch_; }
  std::size_t packs(const Shape& shape) const { return pixels(shape) * (padded(shape.c) / kLanes); }

 private:
  const NodeLayout& layout(NodeId id) const { return plan_.layout.nodes[id]; }

  View<T> view(NodeId id, const Place& place) const {
    T* buffer = reinterpret_cast<T*>(static_cast<unsigned char*>(data()) + place.offset * batch_);
    return {buffer + place.first_channel, static_cast<unsigned>(place.stride), plan_.graph.shape(id)};
  }

  const CudaPlan& plan_;
  int batch_;
  DeviceMemory memory_;
  DeviceMemory status_;
};

}  // namespace detector::cuda
