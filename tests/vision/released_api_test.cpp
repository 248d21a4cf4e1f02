// What programs that were written for the first release do with the public structs. Most of it only has to compile.
#include "detector/context.h"
#include "detector/tracking.h"
#include "support/support.h"

#pragma GCC diagnostic error "-Wmissing-field-initializers"

namespace detector {
namespace {

TEST(ReleasedApi, StructsCanStillBeConstantListedAndUnpacked) {
  constexpr CountLine kGate{{0, .5F}, {1, .5F}};
  constexpr TrackOptions kOptions{.3F, 10};
  Tracker tracker(kOptions);
  Counter counter({{{0, .5F}, {1, .5F}}}, {{{{0, 0}, {1, 0}, {1, 1}}}});
  const Detection seen = {{.8F, .2F, .1F, .1F}, 1, 4, .9F, {{4, .9F}}};
  Counts counts = counter.update(tracker.update({seen}));

  const auto& [lines, zones] = counts;
  EXPECT_EQ(lines.size(), zones.size());
  auto [from, to] = counts.lines[0].line;
  EXPECT_EQ(std::pair(from.y, to.x), std::pair(kGate.from.y, kGate.to.x));
  for (auto& [line, forward, backward] : counts.lines) EXPECT_EQ(forward, backward);
  for (auto& [zone, inside, entered] : counts.zones) {
    const auto& [corners] = zone;
    EXPECT_EQ(corners.size(), 3U);
    EXPECT_EQ(entered, (ClassCounts{{4, 1}}));
  }
  const DetectOptions options = {.3F, .5F, std::nullopt, false, {4}};
  EXPECT_TRUE(options.masks);
}

}  // namespace
}  // namespace detector
