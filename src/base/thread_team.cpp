#include "base/thread_team.h"

#ifdef _OPENMP
#include <omp.h>
#endif
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <locale>
#include <utility>

#include "base/cgroups.h"

namespace detector {
namespace {

// Waking a sleeper costs as much as a small layer, but spinning for long takes the core from the thread being awaited.
constexpr std::chrono::microseconds kSpinTime{200};

#if defined(__SSE__)
constexpr std::uint64_t kFlushBits = 0x8040;  // MXCSR's flush-to-zero and denormals-are-zero.
std::uint64_t float_mode() { return __builtin_ia32_stmxcsr(); }
void set_float_mode(std::uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
void relax() { __builtin_ia32_pause(); }
#elif defined(__aarch64__)
constexpr std::uint64_t kFlushBits = 1U << 24;  // FPCR.FZ
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
void relax() { asm volatile("yield"); }
#else
constexpr std::uint64_t kFlushBits = 0;
std::uint64_t float_mode() { return 0; }
void set_float_mode(std::uint64_t /*mode*/) {}
void relax() {}
#endif

/// Some cores take a hundred times as long over a denormal. The threads belong to the host, so their mode is put back.
class FlushDenormals {
 public:
  FlushDenormals() { set_float_mode(saved_ | kFlushBits); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { set_float_mode(saved_); }

 private:
  std::uint64_t saved_ = float_mode();
};

/// A forked child has none of OpenMP's threads, and GCC's runtime would wait for them for ever.
bool lost_threads_in_fork() {
  static const pid_t kStarter = getpid();
  return getpid() != kStarter;
}

/// The whole numbers that a file starts with.
std::vector<std::int64_t> read_numbers(const std::string& path) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  std::vector<std::int64_t> numbers;
  for (std::int64_t number = 0; file >> number;) numbers.push_back(number);
  return numbers;
}

/// No quota reads "max PERIOD" in version 2 of cgroups, and -1 in version 1.
std::int64_t quota_in(const std::string& folder) {
  std::vector<std::int64_t> share = read_numbers(folder + "/cpu.max");
  if (share.empty()) {
    share = read_numbers(folder + "/cpu.cfs_quota_us");
    for (const std::int64_t period : read_numbers(folder + "/cpu.cfs_period_us")) share.push_back(period);
  }
  return share.size() == 2 && share[0] > 0 && share[1] > 0 ? (share[0] - 1) / share[1] + 1 : 0;
}

}  // namespace

int cgroup_cores(const std::string& root) {
  std::int64_t tightest = 0;
  for (const CgroupFolder& folder : cgroup_folders("cpu", root)) {
    const std::int64_t quota = quota_in(folder.path);
    if (quota > 0 && (tightest == 0 || quota < tightest)) tightest = quota;
  }
  return static_cast<int>(std::min<std::int64_t>(tightest, INT32_MAX));
}

int usable_cores() {
#ifdef _OPENMP
  const int cores = omp_get_num_procs();  // Unlike this thread's own mask, it is right under OMP_PROC_BIND too.
  const int quota = cgroup_cores();
  return std::min({cores, quota > 0 ? quota : cores, omp_get_thread_limit()});
#else
  return 1;
#endif
}

int default_threads() {
#ifdef _OPENMP
  return std::min(usable_cores(), omp_get_max_threads());
#else
  return 1;
#endif
}

ThreadTeam::ThreadTeam(int threads, std::vector<int> tasks)
    : threads_(threads),
      tasks_(std::move(tasks)),
      taken_(tasks_.size() * threads),
      done_(tasks_.size()),
      ends_(tasks_.size()) {}

void ThreadTeam::run(Work& work) {
  start_ = Clock::now();
  if (threads_ == 1 || lost_threads_in_fork()) {
    const FlushDenormals flush;
    for (int stage = 0; stage < static_cast<int>(tasks_.size()); ++stage) {
      for (int task = 0; task < tasks_[stage]; ++task) work.run(stage, task, 0);
      ends_[stage] = Clock::now();
    }
    return;
  }
  for (Counter& counter : taken_) counter.value.store(0, std::memory_order_relaxed);
  for (Counter& counter : done_) counter.value.store(0, std::memory_order_relaxed);
  finished_stages_.value = 0;
#ifdef _OPENMP
#pragma omp parallel num_threads(threads_)
  serve(work, omp_get_thread_num());
#else
  serve(work, 0);
#endif
}

double ThreadTeam::ms_until_end_of(int stage) const {
  return std::chrono::duration<double, std::milli>(ends_[stage] - start_).count();
}

void ThreadTeam::serve(Work& work, int thread) {
  const FlushDenormals flush;
  for (int stage = 0; stage < static_cast<int>(tasks_.size()); stage = finished_stages_.value) {
    int done = 0;
    for (int i = 0; i < threads_; ++i) done += take_tasks(work, stage, (thread + i) % threads_, thread);
    if (done > 0 && (done_[stage].value += done) == tasks_[stage]) {
      finish(stage);
    } else {
      wait_for(stage);
    }
  }
}

int ThreadTeam::take_tasks(Work& work, int stage, int owner, int thread) {
  // Rounding up gives a lone task to the first thread, which is the caller and so is always there.
  const auto start_of = [&](int at) {
    return static_cast<int>((std::int64_t{tasks_[stage]} * at + threads_ - 1) / threads_);
  };
  const int first = start_of(owner);
  const int count = start_of(owner + 1) - first;
  std::atomic<int>& taken = taken_[static_cast<std::size_t>(stage) * threads_ + owner].value;
  int done = 0;
  while (taken.load(std::memory_order_relaxed) < count) {
    const int index = taken.fetch_add(1, std::memory_order_relaxed);
    if (index >= count) break;
    work.run(stage, first + index, thread);
    ++done;
  }
  return done;
}

void ThreadTeam::finish(int stage) {
  ends_[stage] = Clock::now();
  finished_stages_.value = stage + 1;
  if (sleepers_.value == 0) return;
  // A sleeper counts itself and looks at the stage with the lock held, so it cannot miss this.
  { const std::lock_guard<std::mutex> lock(mutex_); }
  stage_finished_.notify_all();
}

void ThreadTeam::wait_for(int stage) {
  const auto finished = [&] { return finished_stages_.value > stage; };
  const Clock::time_point deadline = Clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 16; ++i) {
      if (finished()) return;
      relax();
    }
  } while (Clock::now() < deadline);
  std::unique_lock<std::mutex> lock(mutex_);
  ++sleepers_.value;
  stage_finished_.wait(lock, finished);
  --sleepers_.value;
}

}  // namespace detector
