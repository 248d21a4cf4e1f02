#include "backends/cuda/transfer.h"

namespace detector::cuda {

void TransferBuffer::reserve(std::size_t bytes) {
  if (bytes <= capacity_) return;
  capacity_ = 0;
  pinned_.reset();
  twin_.reset();
  pinned_ = allocate_pinned(bytes, mapped_, "frames and results");
  if (mapped_) {
    check(cudaHostGetDevicePointer(&device_address_, pinned_.get(), 0), "map host memory");
  } else {
    twin_ = allocate(bytes, "frames and results");
    device_address_ = twin_.get();
  }
  capacity_ = bytes;
}

void TransferBuffer::upload(std::size_t first, std::size_t bytes, const Stream& stream) const {
  if (!mapped_) stream.copy(device() + first, host() + first, bytes, cudaMemcpyHostToDevice);
}

void TransferBuffer::download(std::size_t first, std::size_t bytes, const Stream& stream) const {
  if (!mapped_) stream.copy(host() + first, device() + first, bytes, cudaMemcpyDeviceToHost);
}

}  // namespace detector::cuda
