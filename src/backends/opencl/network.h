// A graph as steps, with its constants on the device.
#pragma once

#include <memory>
#include <vector>

#include "backends/opencl/lowering.h"
#include "backends/opencl/session.h"
#include "runtime/backend.h"

namespace detector::opencl {

struct Network {
  struct Operation {
    BoundStep step;
    Buffer constants;
    StepProfile description;  ///< For one image.
  };

  /// A tensor that a run can return.
  struct Result {
    BoundStep step;
    Shape shape;
    int layer = 0;
    bool is_output = false;
    bool is_prototypes = false;
  };

  std::shared_ptr<Session> session;
  const Program* program = nullptr;
  Shape input;
  Layout layout;
  std::vector<Operation> operations;  ///< The first takes in the request.
  std::vector<Result> results;
  std::vector<std::size_t> output_results;  ///< For each of Graph::outputs, its place in `results`.
  BoundStep resize;                         ///< Runs instead of the first operation on pictures.
  std::vector<Operation> decoders;          ///< For each head.
  RecordFormat record_format;
  std::size_t boxes = 0;  ///< Of one image.
  double constant_bytes = 0;

  /// For a batch of tensors or of pictures.
  std::size_t input_bytes(int batch) const;
  /// For every box of a batch.
  std::size_t list_bytes(int batch) const { return boxes * batch * record_format.bytes(); }

  /// Throws an Error if the device cannot hold a batch of that size.
  void require_room(int batch) const;
};

/// The result is guarded.
std::shared_ptr<const Network> compile_network(const std::shared_ptr<Session>& session, const Graph& source,
                                               const CompileOptions& options);

}  // namespace detector::opencl
