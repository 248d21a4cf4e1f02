// Memory for kernels.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace detector::cpu {

constexpr std::size_t kCacheLineFloats = 16;

/// Floats that start on a cache line and hold anything at first. A kernel may read a vector beyond their end.
class Buffer {
 public:
  Buffer() = default;
  /// Throws Error if there is no room.
  explicit Buffer(std::size_t floats);
  static Buffer zeros(std::size_t floats);

  float* data() const { return data_.get(); }

 private:
  struct Free {
    void operator()(float* data) const { std::free(data); }
  };
  std::unique_ptr<float, Free> data_;
};

}  // namespace detector::cpu
