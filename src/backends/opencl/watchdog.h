// Any call into a driver may never return, so all are made on threads that their caller can walk away from.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

namespace detector::opencl {

/// Whether a device still answers. One that has stalled is never called again.
class Health {
 public:
  explicit Health(std::string device) : device_(std::move(device)) {}

  const std::string& device() const { return device_; }
  bool lost() const { return lost_; }
  void lose(std::string cause);
  /// Throws a DeviceError with the first cause if the device is lost.
  void require() const;

 private:
  const std::string device_;
  std::mutex mutex_;
  std::string cause_;
  std::atomic<bool> lost_ = false;
};

class Progress {
 public:
  /// Restarts the deadline, and says what a failure or stall would now be in: "running layer 3".
  /// Ends the job by throwing if the device has been given up.
  virtual void note(std::string_view activity) = 0;

 protected:
  ~Progress() = default;
};

/// A job may outlive its caller. So it touches only what it has captured by value, and objects from `make_guarded`.
using Job = std::function<void(Progress&)>;

/// One thread that runs jobs in order. At most two are unfinished.
class Watchdog {
 public:
  Watchdog(std::shared_ptr<Health> health, double deadline_s);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  void start(Job job);
  /// Waits for the oldest job, and throws what it threw. Throws a DeviceError if the deadline passes without progress.
  void finish();

  void run(Job job) {
    start(std::move(job));
    finish();
  }

  /// Returns what `job` returns.
  template <class Compute>
  auto compute(Compute job) {
    const auto result = std::make_shared<decltype(job(std::declval<Progress&>()))>();
    run([result, job](Progress& progress) { *result = job(progress); });
    return std::move(*result);
  }

 private:
  struct State;
  std::shared_ptr<State> state_;
  double deadline_s_;
  std::thread thread_;
};

/// Runs `destroy` under a watchdog, and not at all if the device is lost.
void destroy_watched(const std::shared_ptr<Health>& health, double deadline_s, void* object,
                     void (*destroy)(void*)) noexcept;

/// An object that holds a driver's resources. If the device is lost, the object is never freed: releasing could block,
/// and the device or an abandoned job could still write to it.
template <class T, class... Values>
std::shared_ptr<T> make_guarded(std::shared_ptr<Health> health, double deadline_s, Values&&... values) {
  return {new T(std::forward<Values>(values)...), [health = std::move(health), deadline_s](T* object) {
            destroy_watched(health, deadline_s, object, [](void* doomed) { delete static_cast<T*>(doomed); });
          }};
}

}  // namespace detector::opencl
