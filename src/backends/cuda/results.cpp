#include "backends/cuda/results.h"

#include <algorithm>

namespace detector::cuda {

std::size_t candidates_bytes(const Graph& graph, std::size_t candidates) {
  return kResultsStart + candidates * record_bytes(graph.classes());
}

std::size_t tensors_bytes(const Graph& graph, std::size_t outputs, int images) {
  std::size_t values = 0;
  for (std::size_t i = 0; i < outputs; ++i) values += graph.shape(graph.outputs[i]).size() * images;
  return kResultsStart + values * sizeof(float);
}

void ResultReader::read_candidates(const Graph& graph, const unsigned char* buffer, std::size_t count, int images,
                                   Response& response) {
  order_.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    order_[i] = reinterpret_cast<const CandidateRecord*>(buffer + candidates_bytes(graph, i));
  }
  std::sort(order_.begin(), order_.end(),
            [](const CandidateRecord* a, const CandidateRecord* b) { return a->candidate.index < b->candidate.index; });
  response.tensors.clear();
  response.candidates.resize(images);
  for (Candidates& candidates : response.candidates) candidates.reset(graph.classes());
  for (const CandidateRecord* record : order_) {
    Candidates& candidates = response.candidates.at(record->image);
    const auto* scores = reinterpret_cast<const float*>(record + 1);
    candidates.boxes.push_back(record->candidate);
    candidates.scores.insert(candidates.scores.end(), scores, scores + candidates.classes);
  }
}

void ResultReader::read_tensors(const Graph& graph, const unsigned char* buffer, int images, Response& response) {
  response.candidates.clear();
  response.tensors.resize(images);
  for (std::vector<Tensor>& tensors : response.tensors) tensors.resize(graph.outputs.size());
  const auto* values = reinterpret_cast<const float*>(buffer + kResultsStart);
  for (std::size_t output = 0; output < graph.outputs.size(); ++output) {
    const Shape shape = graph.shape(graph.outputs[output]);
    for (std::vector<Tensor>& tensors : response.tensors) {
      tensors[output].shape = shape;
      tensors[output].values.assign(values, values + shape.size());
      values += shape.size();
    }
  }
}

}  // namespace detector::cuda
