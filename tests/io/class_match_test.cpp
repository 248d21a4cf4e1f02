#include "io/class_match.h"

#include "support/support.h"

namespace detector::io {
namespace {

using Names = std::vector<std::string>;

TEST(ClassMatch, PairsClassesAndSaysHow) {
  const struct {
    const char* why;
    Names model;
    Names dataset;
    std::vector<int> expected;
    const char* message;
  } cases[] = {
      {"spelling", {"Potted Plant", "car", "cat"}, {"cat", "potted_plant"}, {1, -1, 0}, "Potted Plant as potted_plant"},
      {"synonyms, both ways", {"tv", "sofa"}, {"couch", "TV/monitor"}, {1, 0}, "Matched 2 of the 2"},
      {"a name beats a synonym", {"couch", "sofa"}, {"sofa"}, {-1, 0}, "other 1 are left out"},
      {"a name that repeats", {"crane", "crane"}, {"dog", "crane", "crane"}, {1, 2}, "the model lacks dog"},
      {"another language", {"cat", "dog"}, {"Katze", "Hund"}, {0, 1}, "by position"},
      {"a model without names", {"0", "1"}, {"1", "0"}, {0, 1}, "by position"},
  };
  for (const auto& c : cases) {
    std::string said;
    const LogSink log = [&](Severity /*severity*/, const std::string& line) { said += line; };
    EXPECT_EQ(match_classes(c.model, c.dataset, "set.names", log).of_model, c.expected) << c.why;
    EXPECT_TRUE(test::mentions(said, {c.message, "set.names"})) << c.why;
  }
  EXPECT_THROW(match_classes({"cat", "dog"}, {"car"}, "set.names", {}), Error);
}

TEST(ClassMatch, ABoxKeepsTheClassesThatTheDataSetHas) {
  std::vector<Detection> detections(2);
  detections[0].scores = {{1, 0.8F}};
  detections[1].scores = {{0, 0.6F}, {1, 0.9F}, {2, 0.3F}};
  translate_classes({"", {"a", "b"}, {1, ClassMatch::kNone, 0}}, detections);
  ASSERT_EQ(detections.size(), 1U);
  const Detection& kept = detections[0];
  EXPECT_EQ(std::pair(kept.class_id, kept.confidence), std::pair(1, 0.6F));
  ASSERT_EQ(kept.scores.size(), 2U);
  EXPECT_EQ(std::pair(kept.scores[0].class_id, kept.scores[0].confidence), std::pair(0, 0.3F));
}

}  // namespace
}  // namespace detector::io
