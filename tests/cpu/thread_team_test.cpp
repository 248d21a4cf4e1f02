#include "base/thread_team.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <limits>
#include <thread>
#include <utility>

#include "support/support.h"

namespace detector {
namespace {

class Tasks : public ThreadTeam::Work {
 public:
  explicit Tasks(std::function<void(int, int, int)> body) : body_(std::move(body)) {}
  void run(int stage, int task, int thread) noexcept override { body_(stage, task, thread); }

 private:
  std::function<void(int, int, int)> body_;
};

/// One task is slow enough for the other threads to fall asleep.
void expect_each_task_once_and_in_order(int threads) {
  const std::vector<int> tasks = {1, 7, 2, 100, 3, 1};
  ThreadTeam team(threads, tasks);
  for (int run = 0; run < 3; ++run) {
    std::vector<std::vector<int>> calls;
    calls.reserve(tasks.size());
    for (const int count : tasks) calls.emplace_back(count);
    std::vector<std::atomic<bool>> busy(threads);
    Tasks work([&](int stage, int task, int thread) {
      EXPECT_FALSE(busy.at(thread).exchange(true));
      if (stage > 0) {
        EXPECT_EQ(calls[stage - 1], std::vector<int>(tasks[stage - 1], 1)) << "stage " << stage << " began early";
      }
      if (stage == 2 && task == 1) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      ++calls[stage][task];
      busy[thread] = false;
    });
    team.run(work);
    EXPECT_EQ(calls.back(), std::vector<int>{1});
    EXPECT_GE(team.ms_until_end_of(2) - team.ms_until_end_of(1), 2);
  }
}

TEST(ThreadTeam, RunsEachTaskOnceAndStagesInOrder) {
  for (const int threads : {1, 2, 3, 8}) expect_each_task_once_and_in_order(threads);
}

TEST(ThreadTeam, IsRightWhenOpenMpGrantsFewerThreads) {
  // Inside another team's region, OpenMP gives a nested one a single thread.
  Tasks outer([](int /*stage*/, int /*task*/, int /*thread*/) { expect_each_task_once_and_in_order(4); });
  ThreadTeam(2, {2}).run(outer);
}

TEST(ThreadTeam, WorksInAForkedChild) {
  expect_each_task_once_and_in_order(2);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    expect_each_task_once_and_in_order(2);
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}

bool keeps_denormals() {
  volatile float smallest_normal = std::numeric_limits<float>::min();
  volatile float half = smallest_normal / 2;
  return half != 0;
}

TEST(ThreadTeam, FlushesDenormalsOnlyWhileItWorks) {
#if !defined(__SSE__) && !defined(__aarch64__)
  GTEST_SKIP() << "no way to flush is known for this CPU";
#endif
  for (const int threads : {1, 2}) {
    Tasks work([](int /*stage*/, int /*task*/, int /*thread*/) { EXPECT_FALSE(keeps_denormals()); });
    ThreadTeam(threads, {8}).run(work);
    EXPECT_TRUE(keeps_denormals());
  }
}

TEST(ThreadTeam, ReadsTheTightestCgroupQuota) {
  using Files = std::vector<std::pair<std::string, std::string>>;
  const struct {
    const char* why;
    const char* groups;
    Files files;
    int cores;
  } cases[] = {
      {"no cgroups", "", {}, 0},
      {"version 2, unlimited", "0::/\n", {{"cpu.max", "max 100000\n"}}, 0},
      {"a fraction is rounded up", "0::/\n", {{"cpu.max", "150000 100000\n"}}, 2},
      {"a parent is tighter", "0::/a/b\n", {{"a/cpu.max", "300000 100000\n"}, {"a/b/cpu.max", "800000 100000\n"}}, 3},
      {"a container sees its group as the root", "0::/docker/1f\n", {{"cpu.max", "50000 100000\n"}}, 1},
      {"version 1",
       "3:cpuset:/x\n2:cpu,cpuacct:/job\n",
       {{"cpu/job/cpu.cfs_quota_us", "400000\n"}, {"cpu/job/cpu.cfs_period_us", "100000\n"}},
       4},
      {"version 1, unlimited",
       "1:cpu:/\n",
       {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}},
       0},
  };
  for (const auto& c : cases) {
    const test::TempFolder root;
    root.write("proc/self/cgroup", c.groups);
    for (const auto& [name, text] : c.files) root.write("sys/fs/cgroup/" + name, text);
    EXPECT_EQ(cgroup_cores(root.path()), c.cores) << c.why;
  }
}

}  // namespace
}  // namespace detector
