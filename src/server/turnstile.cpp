#include "server/turnstile.h"

#include <utility>

#include "base/text.h"
#include "server/http/message.h"

namespace detector::server {

Turnstile::Turn::Turn(Turnstile& turnstile) : turnstile_(turnstile) {
  std::unique_lock<std::mutex> lock(turnstile.mutex_);
  if (turnstile.load_ >= turnstile.most_) {
    throw Refusal(503, concat("the service is busy with its limit of ", turnstile.most_, " requests"),
                  "try again shortly");
  }
  if (turnstile.free_.empty()) turnstile.waiting_.push_back(this);
  ++turnstile.load_;
  if (turnstile.free_.empty()) {
    called_.wait(lock, [&] { return is_called_; });
    return;
  }
  image_ = std::move(turnstile.free_.back());
  turnstile.free_.pop_back();
}

Turnstile::Turn::~Turn() {
  constexpr std::size_t kMostKeptBytes = std::size_t{32} << 20;  // A 4K frame is less.
  if (image_.pixels.capacity() > kMostKeptBytes) image_ = Image();
  const std::lock_guard<std::mutex> lock(turnstile_.mutex_);
  --turnstile_.load_;
  if (turnstile_.waiting_.empty()) {
    turnstile_.free_.push_back(std::move(image_));
    return;
  }
  Turn& next = *turnstile_.waiting_.front();
  turnstile_.waiting_.pop_front();
  next.image_ = std::move(image_);
  next.is_called_ = true;
  next.called_.notify_one();
}

std::size_t Turnstile::load() const {
  const std::lock_guard<std::mutex> lock(mutex_);
  return load_;
}

}  // namespace detector::server
