#include "simulated/state.h"

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "base/text.h"
#include "simulated/devices.h"
#include "simulated/memory.h"
#include "simulated/streams.h"

namespace detector::simulated {
namespace {

void print(const Violation& violation) {
  std::fprintf(stderr, "simulated GPU: rule %d is broken: %s\n", violation.rule, violation.message.c_str());
}

// Runs after the destructors of static objects, which may still hold something.
__attribute__((destructor)) void check_at_exit() {
  std::vector<Violation> violations = take_violations();
  for (const auto& [kind, count] : counters().live) {
    violations.push_back({28, concat("left at exit: ", kind, " (", count, ")")});
  }
  if (violations.empty()) return;
  for (const Violation& violation : violations) print(violation);
  std::fflush(nullptr);
  std::abort();
}

}  // namespace

ThreadState& this_thread() {
  thread_local ThreadState thread;
  if (thread.resets != state().resets) thread = {state().resets};
  return thread;
}

void report_violation(int rule, const std::string& message) {
  state().violations.push_back({rule, concat(this_thread().call, ": ", message)});
  if (state().under_test) return;
  print(state().violations.back());
  std::abort();
}

void violate(int rule, cudaError_t error, const std::string& message) {
  report_violation(rule, message);
  throw Failure{error};
}

cudaError_t guarded(const char* name, Needs needs, const std::function<void()>& body) {
  const std::lock_guard<std::mutex> hold(state().lock);
  this_thread().call = name;
  try {
    if (needs != Needs::nothing) require_device();
    if (needs == Needs::healthy_device && state().poison != cudaSuccess) return state().poison;
    body();
  } catch (const Failure& failure) {
    return failure.error;
  }
  return needs == Needs::nothing ? cudaSuccess : state().poison;
}

namespace {

cudaError_t recorded(cudaError_t error) {
  if (error != cudaSuccess) this_thread().last_error = error;
  return error;
}

}  // namespace

cudaError_t runtime_call(const char* name, const std::function<void()>& body) {
  return recorded(guarded(name, Needs::healthy_device, body));
}

cudaError_t releasing_call(const char* name, const std::function<void()>& body) {
  return recorded(guarded(name, Needs::device, body));
}

void attempt_creation() {
  if (++state().counters.creations == state().scenario.failing_creation) throw Failure{cudaErrorMemoryAllocation};
}

void count_live(const char* kind, int change) {
  auto& live = state().counters.live;
  if ((live[kind] += change) == 0) live.erase(kind);
}

void reset(const Scenario& scenario) {
  const std::lock_guard<std::mutex> hold(state().lock);
  forget_streams();
  forget_memory();
  ++state().resets;
  state().scenario = scenario;
  state().under_test = true;
  state().broken = false;
  state().poison = cudaSuccess;
  state().counters = {};
  state().trace.clear();
}

void change(const Scenario& scenario) {
  const std::lock_guard<std::mutex> hold(state().lock);
  const Machine machine = state().scenario.machine;
  state().scenario = scenario;
  state().scenario.machine = machine;
}

void break_device() {
  const std::lock_guard<std::mutex> hold(state().lock);
  state().broken = true;
}

std::vector<Violation> take_violations() {
  const std::lock_guard<std::mutex> hold(state().lock);
  return std::exchange(state().violations, {});
}

Counters counters() {
  const std::lock_guard<std::mutex> hold(state().lock);
  return state().counters;
}

std::vector<Work> take_trace() {
  const std::lock_guard<std::mutex> hold(state().lock);
  return std::exchange(state().trace, {});
}

}  // namespace detector::simulated
