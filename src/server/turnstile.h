// Bounds the requests that wait, and the pictures that are decoded at one time.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <vector>

#include "detector/image.h"

namespace detector::server {

/// Requests wait as files, which are small, and take their turns in the order of arrival. Any thread may call it.
class Turnstile {
 public:
  /// `most` counts both the requests that wait and those that have a turn.
  Turnstile(std::size_t turns, std::size_t most) : free_(turns), most_(most) {}

  class Turn {
   public:
    /// Waits for it. Throws Refusal at once if too many do.
    explicit Turn(Turnstile& turnstile);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    /// Its storage passes from turn to turn.
    Image& image() { return image_; }

   private:
    Turnstile& turnstile_;
    Image image_;
    std::condition_variable called_;
    bool is_called_ = false;
  };

  /// The requests that wait or have a turn.
  std::size_t load() const;

 private:
  mutable std::mutex mutex_;
  std::vector<Image> free_;
  std::deque<Turn*> waiting_;
  const std::size_t most_;
  std::size_t load_ = 0;
};

}  // namespace detector::server
