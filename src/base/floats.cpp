#include "base/floats.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace detector {

Floats::Floats(std::vector<float> values) {
  auto owned = std::make_shared<const std::vector<float>>(std::move(values));
  data_ = owned->data();
  size_ = owned->size();
  owner_ = std::move(owned);
}

Floats Floats::mapped(std::shared_ptr<const void> mapping, const float* data, std::size_t size) {
  Floats floats;
  floats.owner_ = std::move(mapping);
  floats.data_ = data;
  floats.size_ = size;
  floats.mapped_ = true;
  return floats;
}

void Floats::evict() const {
  if (!mapped_ || empty()) return;
  // Pages shared with a neighbouring array go too: the file gives them back if they are needed.
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(data_) % static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  madvise(const_cast<char*>(reinterpret_cast<const char*>(data_)) - lead, lead + size_ * sizeof(float), MADV_DONTNEED);
}

}  // namespace detector
