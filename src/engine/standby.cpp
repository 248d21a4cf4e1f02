#include "engine/standby.h"

#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace detector {
namespace {

class GuardedExecutor : public Executor {
 public:
  GuardedExecutor(const Plan& plan, Standby& standby, int batch) : standby_(standby), batch_(batch) {
    in_flight_.reserve(2);
    try {
      if (standby.successor() == nullptr) executor_ = plan.open(batch);
    } catch (const Error& error) {
      standby.take_over(error);  // Also for want of memory: a batch that the CPU could run must still run.
    }
    follow_standby();
  }

  void submit(const Request& request) override {
    attempt([&] { executor_->submit(request); });
    in_flight_.push_back(request);
  }

  void wait(Response& response) override {
    try {
      attempt([&] { executor_->wait(response); });
    } catch (...) {
      in_flight_.erase(in_flight_.begin());
      throw;
    }
    in_flight_.erase(in_flight_.begin());
  }

  std::vector<StepProfile> profile(const Request& request, int runs) override {
    std::vector<StepProfile> steps;
    attempt([&] { steps = executor_->profile(request, runs); });
    return steps;
  }

 private:
  template <class Action>
  void attempt(const Action& action) {
    follow_standby();
    try {
      return action();
    } catch (const DeviceError& error) {
      if (moved_) throw;
      standby_.take_over(error);
    }
    follow_standby();
    action();
  }

  // What is in flight on the GPU is dropped, not waited for: each wait could take a whole deadline.
  void follow_standby() {
    const Standby::Successor* successor = standby_.successor();
    if (moved_ || successor == nullptr) return;
    executor_ = successor->plan->open(batch_);
    moved_ = true;
    for (const Request& request : in_flight_) executor_->submit(request);
  }

  Standby& standby_;
  int batch_;
  std::unique_ptr<Executor> executor_;
  std::vector<Request> in_flight_;
  bool moved_ = false;
};

class GuardedPlan : public Plan {
 public:
  GuardedPlan(std::shared_ptr<const Plan> plan, std::shared_ptr<Standby> standby)
      : plan_(std::move(plan)), standby_(std::move(standby)) {}

  std::unique_ptr<Executor> open(int batch) const override {
    return std::make_unique<GuardedExecutor>(*plan_, *standby_, batch);
  }

 private:
  std::shared_ptr<const Plan> plan_;
  std::shared_ptr<Standby> standby_;
};

}  // namespace

Standby::Standby(std::function<Successor(const Error&)> prepare, LogSink log)
    : prepare_(std::move(prepare)), log_(std::move(log)) {}

const Standby::Successor& Standby::take_over(const Error& failure) {
  {
    const std::lock_guard lock(mutex_);
    if (ready_) return successor_;
    try {
      successor_ = prepare_(failure);
    } catch (const Error& error) {
      throw Error(concat("the GPU failed (", failure.what(), "), and the CPU cannot take over: ", error.what()), "");
    }
    ready_ = true;
  }
  // Outside the lock, since the sink may take one of its own, as Python's does.
  warn(log_, {}, concat("the GPU failed (", failure.what(), "), so the work goes on on the CPU"), "");
  return successor_;
}

std::shared_ptr<const Plan> with_standby(std::shared_ptr<const Plan> plan, std::shared_ptr<Standby> standby) {
  return std::make_shared<const GuardedPlan>(std::move(plan), std::move(standby));
}

}  // namespace detector
