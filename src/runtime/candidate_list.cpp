#include "runtime/candidate_list.h"

#include <algorithm>

#include "runtime/backend.h"

namespace detector {

RecordFormat record_format(const Graph& graph) {
  // Behind a softmax, the best class's score depends on the other classes.
  const bool one_score = std::all_of(graph.heads.begin(), graph.heads.end(), [](const Head& head) {
    return head.formula.best_class_only && !head.formula.softmax;
  });
  return {graph.classes(), one_score ? 1 : graph.classes(), graph.extras()};
}

void CandidateListReader::read(const RecordFormat& format, const void* list, std::size_t count, int images,
                               Response& response) {
  order_.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    order_[i] = reinterpret_cast<const CandidateRecord*>(static_cast<const unsigned char*>(list) + i * format.bytes());
  }
  std::sort(order_.begin(), order_.end(),
            [](const CandidateRecord* a, const CandidateRecord* b) { return a->candidate.index < b->candidate.index; });
  response.tensors.clear();
  response.candidates.resize(images);
  for (Candidates& candidates : response.candidates) {
    candidates.reset(format.classes, format.extras);
    candidates.prototypes.shape = {};
    candidates.prototypes.values.clear();
  }
  for (const CandidateRecord* record : order_) {
    if (record->image < 0 || record->image >= images || record->first_class < 0 ||
        record->first_class > format.classes - format.scores) {
      throw DeviceError("the GPU returned a box of an image or class that does not exist", "use the device cpu");
    }
    Candidates& candidates = response.candidates[record->image];
    const auto* scores = reinterpret_cast<const float*>(record + 1);
    const float* extras = scores + format.scores;
    candidates.boxes.push_back(record->candidate);
    candidates.scores.resize(candidates.scores.size() + format.classes);
    std::copy(scores, extras, candidates.scores.end() - format.classes + record->first_class);
    candidates.extras.insert(candidates.extras.end(), extras, extras + format.extras);
  }
}

void read_prototypes(const Shape& shape, const float* planes, Response& response) {
  for (Candidates& candidates : response.candidates) {
    if (!candidates.boxes.empty()) {
      candidates.prototypes.shape = shape;
      candidates.prototypes.values.assign(planes, planes + shape.size());
    }
    planes += shape.size();
  }
}

}  // namespace detector
