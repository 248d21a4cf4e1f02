#include "video/pipeline.h"

#include <atomic>
#include <set>

#include "base/random.h"
#include "video/fixtures.h"
#include "video/rate_meter.h"

namespace detector::video {
namespace {

using namespace test;

class SpotSource final : public Source {
 public:
  /// `before_read` hears the index of each frame that is asked for, also of the one after the last.
  SpotSource(int frames, bool live, std::function<void(int)> before_read = {})
      : frames_(frames), live_(live), before_read_(std::move(before_read)) {}

  bool read(Image& image) override {
    if (before_read_) before_read_(next_);
    if (next_ == frames_) return false;
    const Image frame = spot_frame(next_++);
    image = frame;  // A copy, which keeps the storage.
    return true;
  }
  double fps() const override { return 40; }
  bool live() const override { return live_; }

 private:
  int frames_;
  bool live_;
  std::function<void(int)> before_read_;
  int next_ = 0;
};

void dawdle(Random& random) { std::this_thread::sleep_for(std::chrono::microseconds(random.integer(0, 400))); }
bool never() { return false; }

class PipelineTest : public ::testing::Test {
 protected:
  static Model load(const ModelFiles& files) {
    ModelOptions options;
    options.device = "reference";
    return Model(files, options);
  }

  TempFolder folder_;
  Model model_ = load(write_spot_model(folder_));
  Context context_{model_};
};

TEST_F(PipelineTest, GivesEveryFrameOnceWithItsOwnBoxes) {
  const struct {
    const char* why;
    int frames;
    bool slow_source, slow_caller;
  } cases[] = {{"the warm-up frame is also the last", 1, false, false},
               {"fewer frames than stages", 2, false, false},
               {"queues that run dry", 100, true, false},
               {"queues that stay full", 100, false, true},
               {"both in turn", 100, true, true}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.why);
    Random source_random(1);
    Random caller_random(2);
    Pipeline pipeline(
        std::make_unique<SpotSource>(c.frames, false, [&](int) { c.slow_source ? dawdle(source_random) : void(); }),
        context_, {});
    int count = 0;
    std::set<const void*> buffers;
    for (; const Frame* frame = pipeline.next(never); ++count) {
      if (c.slow_caller) dawdle(caller_random);
      EXPECT_EQ(frame->number, count + 1);
      EXPECT_EQ(frame->time_ms, count * 25);
      EXPECT_EQ(spot_of(frame->detections), count % 64);
      EXPECT_TRUE(frame->image.pixels == spot_frame(count).pixels) << "the pixels changed while they were lent";
      buffers.insert(frame->image.pixels.data());
    }
    EXPECT_EQ(count, c.frames);
    EXPECT_LE(buffers.size(), 8U);
  }
}

TEST_F(PipelineTest, ReadsAheadOfTheCallerButNotFar) {
  std::promise<void> ahead;
  std::atomic<int> asked{0};
  {
    const auto note = [&](int index) {
      asked = index;
      if (index == 4) ahead.set_value();
    };
    Pipeline pipeline(std::make_unique<SpotSource>(1000, false, note), context_, {});
    ahead.get_future().wait();
    ASSERT_NE(pipeline.next(never), nullptr);
  }
  EXPECT_LT(asked, 10);
  EXPECT_EQ(spot_of(context_.detect(spot_frame(9).view())), 9) << "an abandoned pipeline leaves nothing in flight";
}

TEST_F(PipelineTest, ALiveSourceNeverWaitsAndItsNewestFrameArrives) {
  std::promise<void> ended;
  Pipeline pipeline(
      std::make_unique<SpotSource>(60, true, [&](int index) { index == 60 ? ended.set_value() : void(); }), context_,
      {});
  ended.get_future().wait();
  std::vector<std::int64_t> numbers;
  while (const Frame* frame = pipeline.next(never)) {
    EXPECT_EQ(spot_of(frame->detections), frame->number - 1);
    numbers.push_back(frame->number);
  }
  EXPECT_LE(numbers.size(), 4U);
  EXPECT_EQ(numbers.back(), 60);
}

TEST_F(PipelineTest, AFailingSourceFirstGivesWhatItHad) {
  const auto fail_at_5 = [](int index) {
    if (index == 5) throw Error("it broke", "mend it");
  };
  Pipeline pipeline(std::make_unique<SpotSource>(9, false, fail_at_5), context_, {});
  int count = 0;
  EXPECT_EQ(error_of([&] {
              while (pipeline.next(never) != nullptr) ++count;
            }),
            "it broke; mend it");
  EXPECT_EQ(count, 5);
}

TEST_F(PipelineTest, AFailingWarmUpThrowsAtOnce) {
  DetectOptions options;
  options.classes = {7};
  EXPECT_TRUE(mentions(error_of([&] { Pipeline pipeline(std::make_unique<SpotSource>(3, false), context_, options); }),
                       {"no class 7"}));
}

TEST_F(PipelineTest, AStalledSourceHoldsBackNoResultAndCanBeCancelled) {
  std::promise<void> resume;
  Pipeline pipeline(
      std::make_unique<SpotSource>(9, false, [&](int index) { index == 3 ? resume.get_future().wait() : void(); }),
      context_, {});
  for (int index = 0; index < 3; ++index) EXPECT_EQ(spot_of(pipeline.next(never)->detections), index);
  int asked = 0;
  EXPECT_EQ(pipeline.next([&] { return ++asked == 2; }), nullptr);
  resume.set_value();
}

TEST(RateMeter, IsTrueFromTheFirstFrameAndNotInflatedByBursts) {
  RateMeter meter;
  meter.count(40);
  EXPECT_DOUBLE_EQ(meter.recent(), 25);
  EXPECT_DOUBLE_EQ(meter.average(), 25);
  for (int frame = 0; frame < 100; ++frame) meter.count(meter.elapsed_ms() + (frame % 2 == 0 ? 79 : 1));
  EXPECT_NEAR(meter.recent(), 25, 1.5);
  EXPECT_DOUBLE_EQ(meter.average(), 25);
  for (int frame = 0; frame < 101; ++frame) meter.count(meter.elapsed_ms() + 10);
  EXPECT_NEAR(meter.recent(), 100, 0.1);
  EXPECT_DOUBLE_EQ(meter.average(), 40);
}

}  // namespace
}  // namespace detector::video
