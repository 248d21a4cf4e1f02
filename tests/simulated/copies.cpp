// Copies and fills. They touch host memory when they run, not when they are queued.
#include <cuda_runtime_api.h>

#include <cstring>

#include "simulated/devices.h"
#include "simulated/memory.h"
#include "simulated/state.h"
#include "simulated/streams.h"

namespace detector::simulated {
namespace {

void add_side(Operation& copy, bool on_device, const void* begin, std::size_t bytes, const std::string& what) {
  if (on_device) {
    copy.allocations.push_back(require_device_memory(begin, bytes, what));
    return;
  }
  const Allocation* const found = find_allocation(begin);
  if (begin == nullptr || (found != nullptr && found->space != Space::pinned)) {
    violate(3, cudaErrorInvalidValue, what + " is not host memory");
  }
  if (found == nullptr) {
    ++state().counters.pageable_copies;
    return;
  }
  require_inside(*found, begin, bytes, what);
  copy.allocations.push_back(found->id);
}

}  // namespace
}  // namespace detector::simulated

using namespace detector::simulated;

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    if (kind == cudaMemcpyDefault) violate(3, cudaErrorInvalidMemcpyDirection, "a copy must state its direction");
    if (count == 0) return;
    Operation copy = {{Work::Kind::copy, "cudaMemcpyAsync"}, transfer_ms(static_cast<double>(count))};
    add_side(copy, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice, src, count, "the source");
    add_side(copy, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice, dst, count, "the destination");
    const auto* const from = static_cast<const char*>(src);
    const auto* const to = static_cast<const char*>(dst);
    if (from < to + count && to < from + count) violate(4, cudaErrorInvalidValue, "the two sides overlap");
    copy.run = [=] { std::memcpy(dst, src, count); };
    enqueue(stream, std::move(copy));
  });
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  return runtime_call(__func__, [&] {
    if (count == 0) return;
    Operation fill = {{Work::Kind::fill, "cudaMemsetAsync"}, transfer_ms(static_cast<double>(count))};
    add_side(fill, true, devPtr, count, "the destination");
    fill.run = [=] { std::memset(devPtr, value, count); };
    enqueue(stream, std::move(fill));
  });
}
