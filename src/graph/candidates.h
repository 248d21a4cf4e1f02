// The boxes of one image before NMS, and their decoding on the host.
#pragma once

#include <cstddef>
#include <vector>

#include "graph/graph.h"

namespace detector {

struct Candidates {
  int classes = 0;
  std::vector<Candidate> boxes;  ///< By ascending index.
  std::vector<float> scores;     ///< [box][class]
  int extra_count = 0;
  std::vector<float> extras;  ///< [box][extra_count], from `decode_extras`.
  Tensor prototypes;  ///< Graph::prototypes, if the request asks for them. They may be left out if there is no box.

  /// Keeps the memory, so that a steady stream of frames allocates nothing.
  void reset(int class_count, int extras_of_a_box = 0) {
    classes = class_count;
    extra_count = extras_of_a_box;
    extras.clear();
    boxes.clear();
    scores.clear();
  }
};

/// A head's input in any layout: channel c of pixel p is values[p·pixel_stride + c·channel_stride].
struct HeadValues {
  const float* values = nullptr;
  std::size_t pixel_stride = 0;
  std::size_t channel_stride = 0;
};

inline HeadValues head_values(const Tensor& tensor) { return {tensor.values.data(), 1, tensor.shape.pixels()}; }

/// A head with all that decoding needs, so that it outlives its graph.
struct HeadDecoder {
  Head head;
  Shape input;  ///< The network's.
  Shape grid;
  int first_index = 0;

  int box_count() const { return grid.h * grid.w * static_cast<int>(head.anchors.size()); }

  /// Appends the head's candidates. Returns false if it met a value that is not finite, which a threshold would hide.
  bool decode(const HeadValues& tensor, float threshold, Candidates& candidates) const;
};

std::vector<HeadDecoder> head_decoders(const Graph& graph);

}  // namespace detector
