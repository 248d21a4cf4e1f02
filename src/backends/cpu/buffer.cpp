#include "backends/cpu/buffer.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/text.h"
#include "detector/error.h"

namespace detector::cpu {

Buffer::Buffer(std::size_t floats) {
  constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;
  const std::size_t bytes = (floats + kCacheLineFloats) * sizeof(float);
  const bool huge = bytes >= kHugePageBytes;
  void* memory = nullptr;
  if (posix_memalign(&memory, huge ? kHugePageBytes : kCacheLineFloats * sizeof(float), bytes) != 0) {
    throw Error(concat("cannot allocate ", describe_bytes(static_cast<double>(bytes))),
                "use a smaller input size or fewer contexts");
  }
  data_.reset(static_cast<float*>(memory));
#ifdef MADV_HUGEPAGE
  // Huge pages are quicker to fault in, spare the TLB, and spread evenly over the cache's sets.
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

Buffer Buffer::zeros(std::size_t floats) {
  Buffer buffer(floats);
  std::fill_n(buffer.data(), floats + kCacheLineFloats, 0.0F);
  return buffer;
}

}  // namespace detector::cpu
