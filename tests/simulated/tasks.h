// Work that waits to run, and the order that it runs in.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "simulated/simulator.h"

namespace detector::simulated {

struct Operation {
  Work work;
  double ms = 0;
  std::vector<std::uint64_t> allocations;  ///< Those that it was handed.
  std::function<void()> run;
};

/// Shared, since a graph runs the same ones again and again.
using Operations = std::vector<std::shared_ptr<const Operation>>;

/// A moment in a stream: the tasks that are done by then, besides those that they wait for.
struct Point {
  std::vector<std::uint64_t> tasks;
  double ms = 0;

  void join(const Point& other);
};

/// Tasks, with what each waits for.
class TaskSet {
 public:
  /// Returns the point just after the new task.
  Point add(const Point& after, Operations operations, double ms);

  /// Removes the tasks that `point` needs and no others. Of the legal orders, this one runs late tasks soonest.
  Operations take(const Point& point);

  /// The point after every task that uses the allocation.
  Point users_of(std::uint64_t allocation) const;
  Point end() const;
  bool holds(std::uint64_t task) const { return tasks_.count(task) != 0; }
  bool empty() const { return tasks_.empty(); }

 private:
  struct Task {
    std::vector<std::uint64_t> after;
    Operations operations;
  };
  std::map<std::uint64_t, Task> tasks_;
};

/// A fault poisons the device, and the rest does not run.
void execute(const Operations& operations);

}  // namespace detector::simulated
