// Threads that work through stages of tasks together.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <string>
#include <vector>

namespace detector {

/// The cores that the process can keep busy: those of its affinity mask, or fewer under a cgroup quota.
/// Without OpenMP it is 1.
int usable_cores();

/// The size of a team when the user names none: `usable_cores`, or OMP_NUM_THREADS if that is less.
int default_threads();

/// The tightest CPU quota of the process's cgroups and their ancestors, in cores rounded up; 0 if there is none.
/// `root` goes before /proc and /sys.
int cgroup_cores(const std::string& root = "");

/// Each thread starts on its own run of a stage's tasks, the same part of the range in every stage, so that its data
/// stays in its cache. Then it helps the others. A stage ends when its tasks are done, not when every thread has
/// arrived, so a thread that is descheduled, or that OpenMP never granted, holds nobody up.
class ThreadTeam {
 public:
  class Work {
   public:
    virtual ~Work() = default;
    /// `thread` is below the team's size, and no two calls at one time share it.
    virtual void run(int stage, int task, int thread) noexcept = 0;
  };

  /// `tasks` holds the number of tasks in each stage, at least 1.
  ThreadTeam(int threads, std::vector<int> tasks);

  /// Runs every stage in order, in one parallel region, with denormals flushed to zero. It allocates nothing.
  /// In a process forked after any team has run, the caller works alone.
  void run(Work& work);

  /// From the start of the last run to the end of that stage.
  double ms_until_end_of(int stage) const;

 private:
  using Clock = std::chrono::steady_clock;
  struct alignas(64) Counter {
    std::atomic<int> value{0};
  };

  void serve(Work& work, int thread);
  int take_tasks(Work& work, int stage, int owner, int thread);
  void finish(int stage);
  void wait_for(int stage);

  int threads_;
  std::vector<int> tasks_;
  std::vector<Counter> taken_;  ///< [stage][thread]: from that thread's run of tasks.
  std::vector<Counter> done_;   ///< [stage]
  Clock::time_point start_;
  std::vector<Clock::time_point> ends_;
  Counter finished_stages_;
  Counter sleepers_;
  std::mutex mutex_;
  std::condition_variable stage_finished_;
};

}  // namespace detector
