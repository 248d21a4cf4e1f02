#include "backends/cuda/results.h"

namespace detector::cuda {

std::size_t candidates_bytes(const Graph& graph, std::size_t candidates) {
  return kResultsStart + candidates * record_format(graph).bytes();
}

std::size_t tensors_bytes(const Graph& graph, std::size_t outputs, int images) {
  std::size_t values = 0;
  for (std::size_t i = 0; i < outputs; ++i) values += graph.shape(graph.outputs[i]).size() * images;
  return kResultsStart + values * sizeof(float);
}

void read_tensors(const Graph& graph, const unsigned char* buffer, int images, Response& response) {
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
