#include "simulated/library.h"

#include <algorithm>

#include "base/text.h"
#include "simulated/devices.h"
#include "simulated/memory.h"
#include "simulated/state.h"
#include "simulated/streams.h"

namespace detector::simulated {
namespace {

bool overlap(const Operand& a, const Operand& b) {
  const auto* const first = static_cast<const char*>(a.begin);
  const auto* const second = static_cast<const char*>(b.begin);
  return first < second + b.bytes && second < first + a.bytes;
}

float factor(const void* pointer, bool half) {
  const Allocation* const found = find_allocation(pointer);
  if (pointer == nullptr || (found != nullptr && found->space != Space::pinned)) {
    violate(9, cudaErrorInvalidValue, "alpha and beta must be in host memory");
  }
  float value = 0;
  Array(pointer, half).load(0, 1, 1, &value);
  return value;
}

}  // namespace

LibraryHandle LibraryHandle::open() {
  forbid_during_capture();
  return {this_thread().device};
}

void LibraryHandle::set_stream(cudaStream_t to) {
  if (stream_at(to).device != device) violate(28, cudaErrorInvalidValue, "the stream is of another device");
  stream = to;
}

void LibraryHandle::submit(const std::string& problem, Operation operation) {
  require_current(device, "the handle");
  const Stream& target = stream_at(stream);
  if (target.capturing() && warmed_up.count(problem) == 0) {
    spoil(*target.capture, 16, cudaErrorStreamCaptureUnsupported, problem + " is captured before it has ever run");
  }
  enqueue(stream, std::move(operation));
  warmed_up.insert(problem);
}

void add_operands(Operation& operation, const std::vector<Operand>& operands, std::size_t first_written,
                  std::size_t needed_alignment) {
  operation.work.alignment = 256;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Operand& operand = operands[i];
    if (operand.bytes == 0) continue;
    operation.allocations.push_back(require_device_memory(operand.begin, operand.bytes, operand.name));
    const auto address = reinterpret_cast<std::uintptr_t>(operand.begin);
    const std::size_t alignment = address & (~address + 1);
    if (alignment < needed_alignment) {
      violate(5, cudaErrorInvalidValue, concat(operand.name, " is aligned to only ", alignment, " bytes"));
    }
    operation.work.alignment = std::min(operation.work.alignment, alignment);
    for (std::size_t j = 0; j < i && i >= first_written; ++j) {
      if (overlap(operand, operands[j])) {
        violate(4, cudaErrorInvalidValue, concat(operand.name, " overlaps ", operands[j].name));
      }
    }
  }
}

Product product_for(const Work& work, const void* alpha, const void* beta, bool half_factors) {
  const float scale = factor(alpha, half_factors);
  const float kept = factor(beta, half_factors);
  if (scale != 1 || (kept != 0 && kept != 1)) {
    violate(17, cudaErrorInvalidValue, concat("alpha reads as ", scale, " and beta as ", kept, "; check their type"));
  }
  Product product;
  product.scale = work.half && state().scenario.fp16_wrong ? 1.5F : 1.0F;
  product.accumulate = kept == 1;
  product.tf32 = work.tf32;
  product.half_sums = work.half_sums;
  return product;
}

}  // namespace detector::simulated
