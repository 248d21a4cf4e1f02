#include <algorithm>
#include <cmath>
#include <set>

#include "base/files.h"
#include "base/format.h"
#include "base/random.h"
#include "io/box_rules.h"
#include "io/report/gallery.h"
#include "support/support.h"
#include "vision/best_threshold.h"
#include "vision/thumbnail.h"

namespace detector::io {
namespace {

Judgement judged(Verdict verdict, int class_id) { return {verdict, class_id, {0.5F, 0.5F, 0.5F, 0.5F}}; }

TEST(BestThreshold, AsTypedGivesTheBestF1OfAnyThreshold) {
  constexpr float kLeast = 0.005F;
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    // Scores that are equal, next to each other as floats, or just the round numbers that a threshold would be.
    std::vector<Outcome> outcomes(random.integer(1, 12));
    for (Outcome& outcome : outcomes) {
      outcome = {static_cast<float>(random.integer(1, round % 2 == 0 ? 3 : 99)) / 100, random.integer(0, 1) == 0};
      for (int steps = random.integer(0, 2); steps > 0; --steps) outcome.score = std::nextafter(outcome.score, 1.F);
    }
    const std::size_t truths = outcomes.size();
    const auto f1_above = [&](float threshold) {
      double hits = 0;
      double boxes = 0;
      for (const Outcome& outcome : outcomes) {
        boxes += outcome.score > threshold ? 1 : 0;
        hits += outcome.score > threshold && outcome.hit ? 1 : 0;
      }
      return 2 * hits / (boxes + static_cast<double>(truths));
    };
    double most = f1_above(kLeast);
    for (const Outcome& outcome : outcomes) most = std::max(most, f1_above(outcome.score));
    const auto best = best_threshold(outcomes, truths, kLeast);
    ASSERT_EQ(best.has_value(), most > 0);
    if (!best) continue;
    const float typed = parse_thresholds(format("a=%.9g", best->threshold), "").by_class.at(0).second;
    ASSERT_GE(typed, kLeast);
    ASSERT_EQ(f1_above(typed), most) << round;
    ASSERT_EQ(2.0 * best->hits / (best->boxes + truths), most) << round;
  }
  EXPECT_EQ(best_threshold({{0.3456F, true}, {0.2789F, false}}, 1, kLeast)->threshold, 0.31);
}

TEST(ClassWords, MeanOneClassEachAndAreInertInAShell) {
  const std::vector<std::string> names = {"traffic light", "a,b", "1",  "Cat", "cat", "$(ls)",
                                          "it's",          "",    "-x", "01",  "a=b"};
  const std::vector<std::string> words = class_words(names);
  EXPECT_EQ(words, (std::vector<std::string>{"traffic light", "001", "1", "3", "4", "5", "6", "7", "8", "01", "10"}));
  for (int id = 0; id < static_cast<int>(names.size()); ++id) {
    EXPECT_EQ(classes_called(words[id], names, ""), std::vector<int>{id});
  }
}

TEST(Thumbnail, AveragesAndKeepsTheShape) {
  const Image image = {4, 2, PixelFormat::grey, {0, 10, 100, 100, 20, 30, 200, 200}};
  EXPECT_EQ(thumbnail(image, 2).pixels, (std::vector<std::uint8_t>{15, 150}));
  EXPECT_EQ(thumbnail(image, 9).pixels, image.pixels);
  EXPECT_EQ(thumbnail({900, 1, PixelFormat::grey, std::vector<std::uint8_t>(900)}, 3).height, 1);
}

TEST(WorstPictures, AreThoseWithTheMostErrors) {
  WorstPictures worst;
  for (std::size_t index = 0; index < 100; ++index) {
    std::vector<Judgement> judgements(index * 37 % 100, judged(Verdict::missed, 0));
    judgements.resize(200, judged(Verdict::found, 0));
    if (index == 0) judgements.push_back(judged(Verdict::duplicate, 1));
    worst.add({index, "", 1, 1, judgements});
  }
  const WorstPictures::Ranking& missed = worst.rankings().at({0, static_cast<int>(Verdict::missed)});
  EXPECT_EQ(missed.errors, 4950U);
  ASSERT_EQ(missed.worst.size(), 12U);
  for (std::size_t rank = 0; rank < 12; ++rank) EXPECT_EQ(missed.worst[rank].errors, 99 - rank);
  EXPECT_EQ(worst.rankings().at({1, static_cast<int>(Verdict::duplicate)}).worst.at(0).picture->index, 0U);
  EXPECT_EQ(worst.rankings().at({kAny, kAny}).errors, 4951U);
}

TEST(WorstPictures, StayFewForManyPicturesAndClassesAndLeaveNoneOut) {
  constexpr std::size_t kGroups = 1200 * kErrorKinds;
  WorstPictures worst;
  for (std::size_t index = 0; index < 100'000; ++index) {
    const std::size_t group = index % kGroups;
    worst.add(
        {index, "", 1, 1, {judged(static_cast<Verdict>(group % kErrorKinds), static_cast<int>(group / kErrorKinds))}});
  }
  std::set<std::size_t> kept;
  for (const auto& [group, ranking] : worst.rankings()) {
    EXPECT_FALSE(ranking.worst.empty());
    for (const auto& entry : ranking.worst) kept.insert(entry.picture->index);
  }
  EXPECT_EQ(worst.rankings().size(), kGroups + kErrorKinds + 1);
  EXPECT_EQ(kept.size(), kGroups);
}

TEST(Gallery, DrawsARareErrorOfACrowdedPictureThatIsGone) {
  const test::TempFolder folder;
  std::vector<Judgement> judgements(5000, judged(Verdict::missed, 0));
  judgements.push_back(judged(Verdict::missed, 7));
  WorstPictures worst;
  worst.add({0, folder.path("gone.jpg"), 1, 1, judgements});
  OutputFile page(folder.path("page"));
  Callbacks callbacks;
  std::string log;
  callbacks.log = [&](Severity /*severity*/, const std::string& message) { log += message; };
  write_gallery(worst, page, callbacks);
  page.commit();
  EXPECT_TRUE(test::mentions(read_file(folder.path("page"), 30'000),
                             {R"("errors":[[0,0,5000],[7,0,1]])", "[0,7,[2500,", R"("undrawn":4501,"jpeg":"")"}));
  EXPECT_TRUE(test::mentions(log, {"gone.jpg", "only the boxes"}));
}

}  // namespace
}  // namespace detector::io
