#include "backends/opencl/staging.h"

#include <utility>

namespace detector::opencl {

Staging::Staging(const Session& session, Way way, std::size_t bytes) : way_(way), capacity_(bytes) {
  const bool maps = session.hardware.shares_memory && session.settings.map;
  const cl_mem_flags access = way == Way::to_device ? CL_MEM_READ_ONLY : CL_MEM_WRITE_ONLY;
  buffer_ = session.allocate(access | (maps ? CL_MEM_ALLOC_HOST_PTR : 0), bytes);
  if (!maps) copy_.resize(bytes);
}

void Staging::give_to_device(Queue& queue, std::size_t bytes, const std::string& activity) {
  if (mapped_ != nullptr) {
    queue.unmap(buffer(), std::exchange(mapped_, nullptr), activity);
  } else if (!copy_.empty() && way_ == Way::to_device) {
    queue.write(buffer(), copy_.data(), bytes, activity);
  }
}

void Staging::give_to_host(Queue& queue, std::size_t bytes, const std::string& activity) {
  if (!copy_.empty()) {
    if (way_ == Way::to_host) queue.read(buffer(), copy_.data(), bytes, activity);
  } else if (way_ == Way::to_host) {
    mapped_ = queue.map(buffer(), CL_MAP_READ, bytes, activity);
  } else {
    mapped_ = queue.map(buffer(), CL_MAP_WRITE_INVALIDATE_REGION, capacity_, activity);
  }
}

void Staging::close(Queue& queue) {
  if (mapped_ != nullptr) queue.discard_mapping(buffer(), std::exchange(mapped_, nullptr));
}

}  // namespace detector::opencl
