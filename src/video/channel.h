// A bounded queue between two threads.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>

namespace detector::video {

/// It carries pointers to things that it does not own.
template <class Item>
class Channel {
 public:
  explicit Channel(std::size_t capacity) : capacity_(capacity) {}

  /// Waits for room. Returns false if the channel is closed.
  bool push(Item* item) {
    Lock lock(mutex_);
    changed_.wait(lock, [&] { return closed_ || items_.size() < capacity_; });
    if (closed_) return false;
    items_.push_back(item);
    changed_.notify_all();
    return true;
  }

  /// Waits for an item. Gives null once the channel is closed and empty.
  Item* pop() {
    Lock lock(mutex_);
    changed_.wait(lock, [&] { return ready(); });
    return take();
  }

  /// Gives null if it is empty now.
  Item* try_pop() {
    const Lock lock(mutex_);
    return take();
  }

  /// Waits, at most that long, until `pop` would not have to.
  bool wait_for(std::chrono::milliseconds most) {
    Lock lock(mutex_);
    return changed_.wait_for(lock, most, [&] { return ready(); });
  }

  /// What is inside can still be taken.
  void close() {
    const Lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  bool ready() const { return closed_ || !items_.empty(); }

  Item* take() {
    if (items_.empty()) return nullptr;
    Item* item = items_.front();
    items_.pop_front();
    changed_.notify_all();
    return item;
  }

  const std::size_t capacity_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Item*> items_;
  bool closed_ = false;
};

}  // namespace detector::video
