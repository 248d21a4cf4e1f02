#include "backends/opencl/watchdog.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <exception>

#include "backends/opencl/api.h"
#include "base/clock.h"
#include "base/text.h"
#include "runtime/backend.h"

namespace detector::opencl {

void Health::lose(std::string cause) {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (lost_) return;
  cause_ = std::move(cause);
  lost_ = true;
}

void Health::require() const {
  if (!lost_) return;
  throw DeviceError(cause_, "use the device cpu, or allow more seconds with DETECTOR_OPENCL_DEADLINE");
}

struct Watchdog::State final : Progress {
  void note(std::string_view now) override {
    health->require();
    const std::lock_guard<std::mutex> lock(mutex);
    activity = now;
    ++notes;
  }

  std::exception_ptr attempt(const Job& job) {
    try {
      health->require();
      job(*this);
      return nullptr;
    } catch (const CallFailure& failure) {
      return std::make_exception_ptr(
          DeviceError(concat(health->device(), " failed while ", activity, ": ", failure.what()),
                      "update its driver, or use the device cpu"));
    } catch (...) {
      return std::current_exception();
    }
  }

  void serve() {
    std::unique_lock<std::mutex> lock(mutex);
    while (true) {
      changed.wait(lock, [this] { return stopping || done < started; });
      if (stopping) return;
      Job job = std::exchange(jobs[done % jobs.size()], nullptr);
      lock.unlock();
      std::exception_ptr failure = attempt(job);
      job = nullptr;
      lock.lock();
      failures[done++ % failures.size()] = std::move(failure);
      changed.notify_all();
    }
  }

  std::shared_ptr<Health> health;
  std::mutex mutex;
  std::condition_variable changed;
  std::array<Job, 2> jobs;
  std::array<std::exception_ptr, 2> failures;
  std::size_t started = 0, done = 0, collected = 0;
  std::string activity = "starting";
  std::size_t notes = 0;
  bool stopping = false;
};

Watchdog::Watchdog(std::shared_ptr<Health> health, double deadline_s)
    : state_(std::make_shared<State>()), deadline_s_(deadline_s) {
  state_->health = std::move(health);
  thread_ = std::thread([state = state_] { state->serve(); });
}

Watchdog::~Watchdog() {
  while (state_->collected < state_->started) {
    try {
      finish();
    } catch (const std::exception&) {
      continue;  // Nobody asked for that job's result.
    }
  }
  std::unique_lock<std::mutex> lock(state_->mutex);
  state_->stopping = true;
  state_->changed.notify_all();
  lock.unlock();
  if (state_->health->lost()) {
    thread_.detach();
  } else {
    thread_.join();
  }
}

void Watchdog::start(Job job) {
  State& state = *state_;
  state.health->require();
  const std::lock_guard<std::mutex> lock(state.mutex);
  if (state.started - state.collected == state.jobs.size()) throw std::logic_error("too many jobs for a watchdog");
  state.jobs[state.started++ % state.jobs.size()] = std::move(job);
  state.changed.notify_all();
}

void Watchdog::finish() {
  State& state = *state_;
  const double tick_ms = std::min(100.0, deadline_s_ * 1000 / 20);
  std::unique_lock<std::mutex> lock(state.mutex);
  const std::size_t job = state.collected++;
  const auto over = [&] { return state.done > job; };
  for (double silent_ms = 0; !over();) {
    state.health->require();
    const std::size_t notes = state.notes;
    const Stopwatch watch;
    if (state.changed.wait_for(lock, std::chrono::duration<double, std::milli>(tick_ms), over)) break;
    // A tick that took far too long means that the process was suspended, which is not the device's fault.
    silent_ms = state.notes != notes ? 0 : silent_ms + std::min(watch.ms(), 2 * tick_ms);
    if (silent_ms < deadline_s_ * 1000) continue;
    state.health->lose(concat(state.health->device(), " stopped answering while ", state.activity, ": no progress for ",
                              deadline_s_, " s"));
  }
  if (auto failure = std::exchange(state.failures[job % state.failures.size()], nullptr)) {
    std::rethrow_exception(failure);
  }
}

void destroy_watched(const std::shared_ptr<Health>& health, double deadline_s, void* object,
                     void (*destroy)(void*)) noexcept {
  if (health->lost()) return;
  try {
    Watchdog(health, deadline_s).run([object, destroy](Progress& progress) {
      progress.note("releasing memory");
      destroy(object);
    });
  } catch (const std::exception&) {
    return;  // Whoever uses the device next hears of it.
  }
}

}  // namespace detector::opencl
