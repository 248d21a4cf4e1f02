// What all parts of the double share: one lock, the scenario, the count of objects, and how a call fails.
#pragma once

#include <driver_types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "simulated/simulator.h"

namespace detector::simulated {

/// Never destroyed, since other static objects may call CUDA as they go.
template <class T>
T& global() {
  static T* const object = new T;
  return *object;
}

Scenario scenario_from_environment();

struct State {
  std::mutex lock;
  Scenario scenario = scenario_from_environment();
  bool under_test = false;
  bool broken = false;
  cudaError_t poison = cudaSuccess;  ///< The execution fault that every later call returns.
  std::uint64_t last_id = 0;
  std::uint64_t resets = 0;
  Counters counters;
  std::vector<Violation> violations;
  std::vector<Work> trace;
};

inline State& state() { return global<State>(); }

struct ThreadState {
  std::uint64_t resets = 0;
  int device = 0;
  cudaError_t last_error = cudaSuccess;
  double now_ms = 0;  ///< Modelled time: that of the latest work that this thread has waited for.
  const char* call = "";
};

ThreadState& this_thread();

/// Thrown to end a call with an error that the caller is not to blame for.
struct Failure {
  cudaError_t error;
};

void report_violation(int rule, const std::string& message);

/// Reports a violation and ends the call.
[[noreturn]] void violate(int rule, cudaError_t error, const std::string& message);

enum class Needs {
  nothing,
  device,
  healthy_device,
};

/// Runs the body of an API call under the lock.
cudaError_t guarded(const char* name, Needs needs, const std::function<void()>& body);

/// The same, and records an error for cudaGetLastError.
cudaError_t runtime_call(const char* name, const std::function<void()>& body);

/// For calls that release something, which they do even after an execution fault.
cudaError_t releasing_call(const char* name, const std::function<void()>& body);

/// Counts an attempt to create something, and fails it if the scenario says so.
void attempt_creation();
void count_live(const char* kind, int change);

/// The objects behind one type of handle. Handles are numbers that are never reused, so a stale one is always noticed.
template <class Handle, class Object>
class Registry {
 public:
  static Handle create(Object object) {
    attempt_creation();
    count_live(Object::kKind, 1);
    constexpr std::uintptr_t kFirst = 0x100;                                    // Above CUDA's special streams.
    auto* const handle = reinterpret_cast<Handle>(kFirst + ++state().last_id);  // NOLINT(performance-no-int-to-ptr)
    all().emplace(handle, std::move(object));
    return handle;
  }

  static Object& at(Handle handle) {
    const auto found = all().find(handle);
    if (found != all().end()) return found->second;
    violate(28, cudaErrorInvalidResourceHandle, std::string("not a live ") + Object::kKind);
  }

  static void destroy(Handle handle) {
    at(handle);
    all().erase(handle);
    count_live(Object::kKind, -1);
  }

  static std::map<Handle, Object>& all() {
    auto& self = global<Registry>();
    if (self.resets_ != state().resets) self.objects_.clear();
    self.resets_ = state().resets;
    return self.objects_;
  }

 private:
  std::map<Handle, Object> objects_;
  std::uint64_t resets_ = 0;
};

}  // namespace detector::simulated
