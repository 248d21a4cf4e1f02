// Capturing work into graphs, and replaying it.
#include <cuda_runtime_api.h>

#include "simulated/devices.h"
#include "simulated/state.h"
#include "simulated/streams.h"

namespace detector::simulated {
namespace {

struct Graph {
  static constexpr const char* kKind = "graph";
  int device = 0;
  Operations operations;
  double ms = 0;  ///< Of its longest path.
};

struct ExecutableGraph {
  static constexpr const char* kKind = "executable graph";
  Graph graph;
};

using Graphs = Registry<cudaGraph_t, Graph>;
using ExecutableGraphs = Registry<cudaGraphExec_t, ExecutableGraph>;

void fail_if_asked(CaptureFailure stage, cudaError_t error) {
  if (state().scenario.capture_failure == stage) throw Failure{error};
}

void begin_capture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  if (handle == nullptr) violate(13, cudaErrorStreamCaptureUnsupported, "the default stream cannot be captured");
  Stream& stream = stream_at(handle);
  if (stream.capturing()) violate(13, cudaErrorIllegalState, "the stream is already being captured");
  fail_if_asked(CaptureFailure::begin, cudaErrorNotSupported);
  stream.capture = std::make_shared<Capture>(Capture{handle, mode, std::this_thread::get_id()});
  stream.captured_end = {};
}

cudaGraph_t end_capture(cudaStream_t handle) {
  const Stream& stream = stream_at(handle);
  if (!stream.capturing()) violate(13, cudaErrorIllegalState, "the stream is not being captured");
  Capture& capture = *stream.capture;
  if (capture.origin != handle) spoil(capture, 13, cudaErrorStreamCaptureUnmatched, "it began on another stream");
  capture.ended = true;
  if (capture.mode != cudaStreamCaptureModeRelaxed && capture.thread != std::this_thread::get_id()) {
    violate(13, cudaErrorStreamCaptureWrongThread, "the capture began on another thread");
  }
  if (capture.invalidated) throw Failure{cudaErrorStreamCaptureInvalidated};
  fail_if_asked(CaptureFailure::end, cudaErrorStreamCaptureInvalidated);
  Graph graph = {stream.device, capture.tasks.take(stream.captured_end), stream.captured_end.ms};
  if (!capture.tasks.empty()) violate(14, cudaErrorStreamCaptureUnjoined, "a forked stream was not joined");
  return Graphs::create(std::move(graph));
}

}  // namespace
}  // namespace detector::simulated

using namespace detector::simulated;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return runtime_call(__func__, [&] { begin_capture(stream, mode); });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  *pGraph = nullptr;
  return releasing_call(__func__, [&] { *pGraph = end_capture(stream); });
}

// NOLINTNEXTLINE(google-runtime-int): CUDA's signature.
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* pGraphExec, cudaGraph_t graph, unsigned long long flags) {
  return runtime_call(__func__, [&] {
    if (flags != 0) violate(0, cudaErrorNotSupported, "these flags are not modelled");
    const Graph& found = Graphs::at(graph);
    fail_if_asked(CaptureFailure::instantiate, cudaErrorNotSupported);
    *pGraphExec = ExecutableGraphs::create({found});
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    const Graph& graph = ExecutableGraphs::at(graphExec).graph;
    require_current(graph.device, "the graph");
    enqueue(stream, graph.operations, graph.ms);
    ++state().counters.graph_launches;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return releasing_call(__func__, [&] { Graphs::destroy(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  return releasing_call(__func__, [&] { ExecutableGraphs::destroy(graphExec); });
}
