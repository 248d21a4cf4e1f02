// Constant numbers that are cheap to copy.
#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace detector {

/// An immutable array whose copies share their storage: a vector of its own, or part of a mapped file.
class Floats {
 public:
  Floats() = default;
  Floats(std::vector<float> values);  // NOLINT(google-explicit-constructor): a vector is the natural way to make one.

  /// `data` lies in a read-only file mapping that `mapping` keeps alive.
  static Floats mapped(std::shared_ptr<const void> mapping, const float* data, std::size_t size);

  const float* data() const { return data_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const float* begin() const { return data_; }
  const float* end() const { return data_ + size_; }
  float operator[](std::size_t index) const { return data_[index]; }

  /// Takes mapped values out of the resident set once they have been read. They can still be read again.
  void evict() const;

 private:
  std::shared_ptr<const void> owner_;
  const float* data_ = nullptr;
  std::size_t size_ = 0;
  bool mapped_ = false;
};

}  // namespace detector
