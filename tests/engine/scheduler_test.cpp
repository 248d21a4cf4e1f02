#include "engine/scheduler.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "base/random.h"
#include "base/text.h"
#include "engine/fakes.h"
#include "engine/synthetic_image.h"

#ifndef DETECTOR_SCHEDULER_SEEDS
#define DETECTOR_SCHEDULER_SEEDS 12
#endif

namespace detector::test {
namespace {

std::string failure_of(const DetectResult& result) {
  return error_of([&] {
    if (result.failure) std::rethrow_exception(result.failure);
  });
}

/// The fake device, which counts as a GPU, knows an image by its width, and keeps a story of what it was asked:
/// "+a,b/4" for images a and b submitted to a context of batch 4, and "-a" for the wait for the batch that begins with
/// a.
class Scheduling : public FakeMachine {
 protected:
  static constexpr int kImages = 26;
  static constexpr int kFirstWidth = 100;
  static constexpr char kPoison = 'x';  // The device fails any batch that holds it.

  Scheduling() {
    for (int i = 0; i < kImages; ++i) images_.push_back(photograph_like_image(kFirstWidth + i, 40, i));
    device.on_submit = [this](const Request& request, int batch) {
      std::string names;
      for (int i = 0; i < request.count; ++i) names += concat(i > 0 ? "," : "", name_of(request.frames[i]));
      const std::lock_guard lock(mutex_);
      story_ += concat(" +", names, "/", batch);
    };
    device.on_wait = [this](const Request& request) {
      const std::lock_guard lock(mutex_);
      story_ += concat(" -", name_of(request.frames[0]));
      for (int i = 0; i < request.count; ++i) {
        if (name_of(request.frames[i])[0] == kPoison) throw Error("it is poison", "");
      }
    };
  }

  static std::string name_of(const ImageView& image) {
    return {image.width < kFirstWidth ? '?' : static_cast<char>('a' + image.width - kFirstWidth)};
  }

  DetectRequest request(char name, int source = 0, bool live = false) const {
    return {images_.at(name - 'a').view(), {}, std::nullopt, source, live};
  }

  ResultCallback keep(int key) {
    return [this, key](DetectResult result) {
      const std::lock_guard lock(mutex_);
      EXPECT_TRUE(results.emplace(key, std::move(result)).second) << "a second result for " << key;
      changed_.notify_all();
    };
  }

  void submit(Scheduler& scheduler, const DetectRequest& asked) {
    EXPECT_TRUE(scheduler.submit(asked, keep(name_of(asked.image)[0])));
  }

  /// Keeps one worker inside a callback until `release`, so that a queue can be set up behind it.
  void hold(Scheduler& scheduler) {
    scheduler.submit(request('z'), [this](const DetectResult&) {
      std::unique_lock lock(mutex_);
      story_.clear();
      held_ = true;
      changed_.notify_all();
      changed_.wait(lock, [&] { return !held_; });
    });
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return held_; });
  }

  void release() {
    const std::lock_guard lock(mutex_);
    held_ = false;
    changed_.notify_all();
  }

  std::string story_after(std::size_t count) {
    release();
    std::unique_lock lock(mutex_);
    EXPECT_TRUE(changed_.wait_for(lock, std::chrono::minutes(1), [&] { return results.size() >= count; }));
    return std::exchange(story_, "");
  }

  /// What a context gives for that image alone.
  void expect_right(const DetectRequest& asked, const DetectResult& result) {
    std::vector<Detection> expected;
    const std::string error = error_of([&] {
      expected = asked.tiling ? detect_tiled(model, alone_, 1, asked.image, asked.options, *asked.tiling).images[0]
                              : alone_.detect(asked.image, asked.options);
    });
    EXPECT_EQ(failure_of(result), error);
    EXPECT_TRUE(result.failure || !expected.empty());
    EXPECT_EQ(numbers_of(result.detections), numbers_of(expected));
  }

  /// One of eight fails, at the context's door or on the device. Options differ, and some images are tiled.
  DetectRequest random_request(Random& random) const {
    DetectRequest asked = request(static_cast<char>('a' + random.integer(0, 20)));
    asked.source = random.integer(0, 2);
    asked.live = asked.source == 2;
    const int kind = random.integer(0, 23);
    if (kind == 0) asked.image = request(kPoison).image;
    if (kind == 1) asked.image.pixels = nullptr;
    if (kind == 2) asked.options.classes = {999};
    if (kind == 3) asked.tiling = TileOptions{64};
    if (kind == 4) asked.options.threshold = 0.1F;
    if (kind == 5) asked.options.nms = 0;
    if (kind == 6) asked.options.agnostic_nms = true;
    if (kind == 7) asked.options.classes = {1, 2};
    return asked;
  }

  /// As the only device, so that no other takes over when it fails.
  Model load_alone() {
    gpus.clear();
    return load();
  }

  FakeHardware& device = cpu;
  const Model model = load_alone();
  std::map<int, DetectResult> results;

 private:
  Context alone_{model};
  std::vector<Image> images_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string story_;
  bool held_ = false;
};

SchedulerOptions batches_of(int batch, int in_flight = 1, int workers = 1) {
  SchedulerOptions options;
  options.workers = workers;
  options.batch = batch;
  options.in_flight = in_flight;
  return options;
}

TEST_F(Scheduling, BatchesWhatIsQueuedAndKeepsTwoBatchesInFlight) {
  const struct {
    const char* why;
    std::string queued;
    const char* story;
  } cases[] = {{"a lone image neither waits nor pays for a batch", "a", " +a/1 -a"},
               {"two images cost less in one pass than in two", "ab", " +a,b/4 -a"},
               {"most of a batch", "abc", " +a,b,c/4 -a"},
               {"never more than two in flight", "abcdefghi", " +a,b,c,d/4 +e,f,g,h/4 -a +i/1 -e -i"},
               {"a failed batch is redone one by one", "axbc", " +a,x,b,c/4 -a +a/1 -a +x/1 -x +b/1 -b +c/1 -c"}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.why);
    results.clear();
    Scheduler scheduler(model, batches_of(4, 2));
    hold(scheduler);
    for (const char name : c.queued) submit(scheduler, request(name));
    EXPECT_EQ(story_after(c.queued.size()), c.story);
    for (const char name : c.queued) expect_right(request(name), results.at(name));
  }
}

TEST_F(Scheduling, SourcesTakeEqualTurns) {
  Scheduler scheduler(model, batches_of(3));
  hold(scheduler);
  for (const char name : {'a', 'b', 'c'}) submit(scheduler, request(name, 0));
  for (const char name : {'m', 'n'}) submit(scheduler, request(name, 1));
  submit(scheduler, request('s', 2));
  EXPECT_EQ(story_after(6), " +a,m,s/3 -a +b,n,c/3 -b");
  EXPECT_DOUBLE_EQ(results.at('a').times.network_ms, device.ms / 3.0);
}

TEST_F(Scheduling, ALiveFrameCanBeReplacedUntilAWorkerIsIdle) {
  Scheduler scheduler(model, batches_of(1, 2));
  hold(scheduler);
  for (const char name : {'a', 'b', 'c'}) submit(scheduler, request(name, 0));
  EXPECT_FALSE(scheduler.replace(request('k', 1, true), keep('k')));
  submit(scheduler, request('l', 1, true));
  EXPECT_TRUE(scheduler.replace(request('m', 1, true), keep('m')));
  EXPECT_EQ(story_after(4), " +a/1 -a +m/1 -m +b/1 +c/1 -b -c");
  EXPECT_EQ(results.count('k') + results.count('l'), 0U);
  expect_right(request('m'), results.at('m'));
}

TEST_F(Scheduling, AFullQueueRefusesOrBlocksAndStopAnswersWhatIsLeft) {
  SchedulerOptions two;
  two.queue = 2;
  Scheduler scheduler(model, two);
  hold(scheduler);
  EXPECT_TRUE(scheduler.try_submit(request('a'), keep('a')));
  EXPECT_TRUE(scheduler.try_submit(request('b'), keep('b')));
  EXPECT_FALSE(scheduler.try_submit(request('c'), keep('c')));
  std::thread blocked([&] {
    EXPECT_FALSE(scheduler.submit(request('d'), keep('d')));
    release();
  });
  scheduler.stop();
  blocked.join();
  EXPECT_EQ(story_after(2), "");
  EXPECT_EQ(results.size(), 2U);
  for (const char name : {'a', 'b'}) EXPECT_TRUE(mentions(failure_of(results.at(name)), {"stopped"}));
}

TEST_F(Scheduling, WhatWasNotAskedForGivesWayWhenMemoryIsShort) {
  device.largest_batch = 2;
  EXPECT_EQ(Scheduler(model, batches_of(4, 2, 3)).options().batch, 1);
  EXPECT_TRUE(mentions(error_of([&] { Scheduler(model).run({request('a')}, 4); }), {"does not fit"}));

  int room = 0;
  device.on_open = [&](int) {
    if (room-- <= 0) throw Error("no memory", "");
  };
  SchedulerOptions three = batches_of(1, 1, 3);
  EXPECT_EQ(error_of([&] { Scheduler scheduler(model, three); }), "no memory");
  room = 2;
  EXPECT_EQ(Scheduler(model, three).options().workers, 2);
  room = 2;
  three.workers_required = true;
  EXPECT_EQ(error_of([&] { Scheduler scheduler(model, three); }), "no memory");

  room = 1;  // None for the context of lone images.
  Scheduler scheduler(model, batches_of(2));
  submit(scheduler, request('a'));
  EXPECT_EQ(story_after(1), " +a/2 -a");
}

TEST_F(Scheduling, AWarmUpRunsEachContextAndThrowsForWrongOptions) {
  SchedulerOptions warm = batches_of(2, 2);
  DetectRequest& like = warm.warm_up.emplace();
  Scheduler(model, warm).stop();
  EXPECT_EQ(story_after(0), " +?,?/2 -? +?,?/2 -? +?/1 -? +?/1 -?");
  warm.workers = 3;
  like.options.classes = {999};
  EXPECT_TRUE(mentions(error_of([&] { Scheduler scheduler(model, warm); }), {"no class 999"}));
  like = {{}, {}, TileOptions{5}};
  EXPECT_TRUE(mentions(error_of([&] { Scheduler scheduler(model, warm); }), {"tile size is 5"}));
}

TEST_F(Scheduling, RunStaysOnTheCallersThreadAndReusesItsContext) {
  Scheduler scheduler(model, batches_of(1, 1, 0));
  int opened = 0;
  std::set<std::thread::id> threads;
  device.on_open = [&](int) { ++opened; };
  device.on_wait = [&](const Request&) { threads.insert(std::this_thread::get_id()); };
  for (int call = 0; call < 3; ++call) scheduler.run({request('a'), request('b')}, 2);
  EXPECT_EQ(opened, 1);
  EXPECT_EQ(threads, std::set{std::this_thread::get_id()});

  const pid_t child = fork();
  if (child == 0) _exit(scheduler.run({request('a')}).at(0).detections.empty() ? 1 : 0);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Scheduling, AsManyRunAtOnceAsThereAreCallers) {
  constexpr int kCallers = 3;
  Scheduler scheduler(model, batches_of(1, 1, 0));
  std::mutex mutex;
  std::condition_variable arrived;
  int inside = 0;
  device.on_wait = [&](const Request&) {
    std::unique_lock lock(mutex);
    ++inside;
    arrived.notify_all();
    EXPECT_TRUE(arrived.wait_for(lock, std::chrono::minutes(1), [&] { return inside >= kCallers; }));
  };
  std::vector<std::thread> callers;
  callers.reserve(kCallers);
  for (const char name : {'a', 'b', 'c'}) {
    callers.emplace_back([&, name] { keep(name)(scheduler.run({request(name)}).at(0)); });
  }
  for (std::thread& caller : callers) caller.join();
  for (const char name : {'a', 'b', 'c'}) expect_right(request(name), results.at(name));
}

TEST_F(Scheduling, EveryImageGetsWhatItWouldAloneWhateverItsNeighbours) {
  constexpr int kRequests = 30;
  for (int seed = 0; seed < DETECTOR_SCHEDULER_SEEDS; ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    Random random(seed);
    SchedulerOptions chosen = batches_of(random.integer(1, 5));
    chosen.in_flight = random.integer(1, 2);
    chosen.workers = random.integer(1, 3);
    chosen.queue = random.integer(1, 12);
    std::vector<DetectRequest> requests(kRequests);
    std::generate(requests.begin(), requests.end(), [&] { return random_request(random); });

    results.clear();
    std::atomic<int> answered{0};
    std::vector<int> order;  // Kept only where it is promised: with one worker and no batch to redo.
    Scheduler scheduler(model, chosen);
    const int most_unanswered = static_cast<int>(chosen.queue) + chosen.workers * chosen.batch * chosen.in_flight;
    for (int i = 0; i < kRequests; ++i) {
      EXPECT_TRUE(scheduler.submit(requests[i], [&, i](DetectResult result) {
        ++answered;
        if (chosen.workers == 1 && chosen.batch == 1) order.push_back(i);
        keep(i)(std::move(result));
      }));
      EXPECT_LE(i + 1 - answered, most_unanswered);
    }
    story_after(kRequests);
    std::map<int, int> last_of_source;
    for (const int i : order) EXPECT_LE(std::exchange(last_of_source[requests[i].source], i), i);

    const std::vector<DetectResult> in_order = scheduler.run(requests, chosen.batch);
    for (int i = 0; i < kRequests; ++i) {
      expect_right(requests[i], results.at(i));
      expect_right(requests[i], in_order.at(i));
    }
  }
}

}  // namespace
}  // namespace detector::test
