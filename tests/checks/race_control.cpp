// A deliberate race between a team's threads. check_races.sh fails unless ThreadSanitizer reports it.
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "base/thread_team.h"

namespace detector {
namespace {

struct UnguardedCount : ThreadTeam::Work {
  void run(int /*stage*/, int /*task*/, int /*thread*/) noexcept override {
    // Each task waits for the other, so that one thread cannot run both. Relaxed order synchronises nothing.
    started.fetch_add(1, std::memory_order_relaxed);
    while (started.load(std::memory_order_relaxed) < 2) std::this_thread::yield();
    for (int i = 0; i < 1000; ++i) ++count;
  }

  std::atomic<int> started{0};
  volatile int count = 0;
};

TEST(RaceControl, DISABLED_TwoTasksWriteOneNumber) {
  UnguardedCount work;
  ThreadTeam(2, {2}).run(work);
  EXPECT_GT(work.count, 0);
}

}  // namespace
}  // namespace detector
