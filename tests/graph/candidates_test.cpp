// Decoding on the host skips most cells after one look at their classes.
#include "graph/candidates.h"

#include <gtest/gtest.h>

#include <limits>

namespace detector {
namespace {

constexpr int kClasses = 19;
constexpr int kChannels = 4 + kClasses;
constexpr int kCells = 3;

/// Three cells with their channels innermost, of which only one value is not far below the threshold.
bool decode_with(int class_id, float value, Candidates& candidates) {
  HeadFormula formula;
  formula.kind = HeadKind::distances;
  formula.classes = kClasses;
  const HeadDecoder decoder{{0, 0, formula, {{8, 8}}}, {3, 8, 8 * kCells}, {kChannels, 1, kCells}};
  std::vector<float> values(std::size_t{kCells} * kChannels, -9);
  values[kChannels + 4 + class_id] = value;
  candidates.reset(kClasses);
  return decoder.decode({values.data(), kChannels, 1}, 0.5F, candidates);
}

TEST(HeadDecoder, FindsAnyOneClassJustAboveTheThreshold) {
  Candidates candidates;
  for (int class_id = 0; class_id < kClasses; ++class_id) {
    ASSERT_TRUE(decode_with(class_id, -0.001F, candidates));
    EXPECT_TRUE(candidates.boxes.empty()) << class_id;
    ASSERT_TRUE(decode_with(class_id, 0.001F, candidates));
    ASSERT_EQ(candidates.boxes.size(), 1U) << class_id;
    EXPECT_EQ(candidates.boxes[0].index, 1);
    EXPECT_GT(candidates.scores[class_id], 0.5F);
  }
}

TEST(HeadDecoder, NoticesAnyOneClassThatIsNotFinite) {
  using Limits = std::numeric_limits<float>;
  Candidates candidates;
  for (const float value : {Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity()}) {
    for (int class_id = 0; class_id < kClasses; ++class_id)
      EXPECT_FALSE(decode_with(class_id, value, candidates)) << value << " in class " << class_id;
  }
}

}  // namespace
}  // namespace detector
