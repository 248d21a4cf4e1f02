#include "graph/candidates.h"

#include <cmath>
#include <limits>

namespace detector {
namespace {

// A raw objectness at or below this cannot pass, which spares nearly every box its exponential.
float hopeless_objectness(const HeadFormula& formula, float threshold) {
  constexpr float kRoundingMargin = 0.01F;
  if (formula.new_coords || threshold <= 0 || threshold > 0.99F || is_candidate(formula, 0, threshold)) {
    return -std::numeric_limits<float>::infinity();
  }
  return std::log(threshold / (1 - threshold)) - kRoundingMargin;
}

/// Whether all the values are finite and at most `limit`. It has no early exit, so that it is vectorised.
bool all_finite_up_to(const float* values, int count, float limit) {
  int passed = 0;
  for (int i = 0; i < count; ++i) {
    passed +=
        static_cast<int>(values[i] <= limit) & static_cast<int>(values[i] >= std::numeric_limits<float>::lowest());
  }
  return passed == count;
}

}  // namespace

bool HeadDecoder::decode(const HeadValues& tensor, float threshold, Candidates& candidates) const {
  const HeadFormula& formula = head.formula;
  const float hopeless = hopeless_objectness(formula, threshold);
  const std::size_t slot_stride = slot_channels(formula) * tensor.channel_stride;
  const bool screens_classes = !has_objectness(formula) && tensor.channel_stride == 1;
  bool finite = true;
  int index = first_index;
  for (int cell = 0; cell < grid.h * grid.w; ++cell) {
    for (std::size_t slot = 0; slot < head.anchors.size(); ++slot, ++index) {
      const float* values = tensor.values + cell * tensor.pixel_stride + slot * slot_stride;
      if (screens_classes && all_finite_up_to(values + first_class_channel(formula), formula.classes, hopeless))
        continue;
      const auto read = [&](int channel) {
        const float value = values[channel * tensor.channel_stride];
        finite = finite && std::isfinite(value);
        return value;
      };
      const float raw = raw_objectness(formula, read);
      if (raw <= hopeless) continue;
      Candidate candidate;
      candidate.index = index;
      candidate.objectness = decode_objectness(formula, raw);
      if (!is_candidate(formula, candidate.objectness, threshold)) continue;
      decode_box(formula, input, grid, cell / grid.w, cell % grid.w, head.anchors[slot], read, candidate);
      candidates.boxes.push_back(candidate);
      candidates.scores.resize(candidates.scores.size() + formula.classes);
      decode_scores(formula, candidate, threshold, read, &*(candidates.scores.end() - formula.classes));
      if (formula.extras == 0) continue;
      candidates.extras.resize(candidates.extras.size() + formula.extras);
      decode_extras(formula, input, grid, cell / grid.w, cell % grid.w, head.anchors[slot], read,
                    &*(candidates.extras.end() - formula.extras));
    }
  }
  return finite;
}

std::vector<HeadDecoder> head_decoders(const Graph& graph) {
  std::vector<HeadDecoder> decoders;
  int first_index = 0;
  for (const Head& head : graph.heads) {
    decoders.push_back({head, graph.input_shape(), graph.shape(head.input), first_index});
    first_index += decoders.back().box_count();
  }
  return decoders;
}

}  // namespace detector
