#include "backends/cuda/runtime.h"

#include <utility>

#include "base/text.h"

namespace detector::cuda {
namespace {

constexpr const char* kMemoryRemedy = "use a smaller size or batch, or close other programs that use the GPU";

void check_allocation(cudaError_t status, std::size_t bytes, const char* memory, const char* what) {
  if (status != cudaErrorMemoryAllocation) return check(status, "allocate memory");
  cudaGetLastError();
  throw OutOfMemory(
      concat("out of ", memory, " memory: no room for ", describe_bytes(static_cast<double>(bytes)), " of ", what),
      kMemoryRemedy);
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would be blamed for it.
  const std::string cause = concat("CUDA could not ", action, ": ", cudaGetErrorString(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(cause, kMemoryRemedy);
  const bool wrong_build = status == cudaErrorNoKernelImageForDevice || status == cudaErrorUnsupportedPtxVersion ||
                           status == cudaErrorInvalidDeviceFunction;
  throw Error(cause, wrong_build ? "rebuild for this GPU with TARGET=native"
                                 : "check the GPU with `detector selftest`, or use the device cpu");
}

void select_device(int index) { check(cudaSetDevice(index), "select the GPU"); }

DeviceMemory allocate(std::size_t bytes, const char* what) {
  void* memory = nullptr;
  if (bytes > 0) check_allocation(cudaMalloc(&memory, bytes), bytes, "GPU", what);
  return DeviceMemory(memory);
}

PinnedMemory allocate_pinned(std::size_t bytes, bool mapped, const char* what) {
  void* memory = nullptr;
  check_allocation(cudaHostAlloc(&memory, bytes, mapped ? cudaHostAllocMapped : cudaHostAllocDefault), bytes, "pinned",
                   what);
  return PinnedMemory(memory);
}

Event::Event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDefault), "create an event");
  event_.reset(event);
}

void Event::synchronize() const { check(cudaEventSynchronize(get()), "finish its work"); }

double Event::ms_since(const Event& earlier) const {
  float ms = 0;
  check(cudaEventElapsedTime(&ms, earlier.get(), get()), "read a timer");
  return ms;
}

Stream::Stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  stream_.reset(stream);
}

void Stream::record(const Event& event) const { check(cudaEventRecord(event.get(), get()), "record an event"); }

void Stream::wait(const Event& event) const { check(cudaStreamWaitEvent(get(), event.get(), 0), "order two streams"); }

void Stream::copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) const {
  check(cudaMemcpyAsync(to, from, bytes, kind, get()), "copy memory");
}

void Stream::fill(void* at, unsigned char byte, std::size_t bytes) const {
  check(cudaMemsetAsync(at, byte, bytes, get()), "fill memory");
}

void Stream::synchronize() const { check(cudaStreamSynchronize(get()), "finish its work"); }

void Stream::drain() const noexcept {
  if (cudaStreamSynchronize(get()) != cudaSuccess) cudaGetLastError();
}

std::unique_lock<std::mutex> exclude_captures() {
  static std::mutex mutex;
  return std::unique_lock<std::mutex>(mutex);
}

Replay::Replay(const Stream& stream, std::function<void()> work) : stream_(stream), work_(std::move(work)) {
  work_();
  stream_.synchronize();
  const auto lock = exclude_captures();
  // Thread-local mode leaves other threads free to allocate meanwhile.
  if (cudaStreamBeginCapture(stream_.get(), cudaStreamCaptureModeThreadLocal) == cudaSuccess) {
    bool queued = true;
    try {
      work_();
    } catch (const std::exception&) {
      queued = false;  // It has just run outside a capture, so it is the capture that it cannot bear.
    }
    cudaGraph_t recording = nullptr;
    const bool ended = cudaStreamEndCapture(stream_.get(), &recording) == cudaSuccess;
    const Owned<cudaGraph_t, cudaGraphDestroy> owner(recording);
    cudaGraphExec_t graph = nullptr;
    if (queued && ended && cudaGraphInstantiateWithFlags(&graph, recording, 0) == cudaSuccess) graph_.reset(graph);
  }
  if (!captured()) cudaGetLastError();
}

void Replay::run() const {
  if (!captured()) return work_();
  check(cudaGraphLaunch(graph_.get(), stream_.get()), "launch the network");
}

}  // namespace detector::cuda
