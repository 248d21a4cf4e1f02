// A buffer that the host and the device take turns at: mapped where they share memory, and otherwise copied.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "backends/opencl/queue.h"

namespace detector::opencl {

class Staging {
 public:
  enum class Way { to_device, to_host };

  Staging(const Session& session, Way way, std::size_t bytes);

  cl_mem buffer() const { return buffer_.get(); }
  bool is_copied() const { return !copy_.empty(); }
  /// Valid once the queue has finished a `give_to_host`, and until the next `give_to_device`.
  void* host() { return copy_.empty() ? mapped_ : copy_.data(); }

  /// `bytes` are those in use.
  void give_to_device(Queue& queue, std::size_t bytes, const std::string& activity);
  void give_to_host(Queue& queue, std::size_t bytes, const std::string& activity);
  /// A driver may keep a buffer for as long as it is mapped.
  void close(Queue& queue);

 private:
  Way way_;
  std::size_t capacity_;
  std::vector<unsigned char> copy_;
  Buffer buffer_;
  void* mapped_ = nullptr;
};

}  // namespace detector::opencl
