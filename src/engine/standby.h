// The CPU standing by for a GPU that the engine chose.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "detector/model.h"
#include "runtime/backend.h"

namespace detector {

/// Shared by all plans and contexts of one model. It compiles nothing until the GPU fails.
class Standby {
 public:
  struct Successor {
    std::shared_ptr<const Plan> plan;
    ModelInfo info;
  };

  /// `prepare` is told of the GPU's failure, and may throw an Error.
  Standby(std::function<Successor(const Error&)> prepare, LogSink log);

  /// Null while the GPU is at work.
  const Successor* successor() const { return ready_ ? &successor_ : nullptr; }

  /// The first call prepares the successor and warns. If it cannot be prepared, the Error gives both causes.
  const Successor& take_over(const Error& failure);

 private:
  std::function<Successor(const Error&)> prepare_;
  LogSink log_;
  std::mutex mutex_;
  Successor successor_;
  std::atomic<bool> ready_{false};
};

/// A plan whose executors run `plan` until any executor of that standby meets a DeviceError, or cannot be opened. Then
/// each moves to the successor, and redoes the requests that it has in flight.
std::shared_ptr<const Plan> with_standby(std::shared_ptr<const Plan> plan, std::shared_ptr<Standby> standby);

}  // namespace detector
