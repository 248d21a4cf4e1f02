// The caches and the scratch budget, and what they change.
#include "backends/cpu/resources.h"

#include <gtest/gtest.h>

#include "backends/cpu/isa.h"
#include "backends/reference/cases.h"
#include "base/text.h"
#include "cpu/variants.h"
#include "support/support.h"

namespace detector::cpu::test {
namespace {

using detector::test::TempFolder;

constexpr std::size_t kKilobyte = 1 << 10;

void write_cache(const TempFolder& folder, int index, int level, const std::string& size, const std::string& map) {
  folder.write(concat("index", index, "/level"), concat(level, "\n"));
  if (!size.empty()) folder.write(concat("index", index, "/size"), size + "\n");
  folder.write(concat("index", index, "/shared_cpu_map"), map + "\n");
}

Graph convolution(const Shape& input, int filters) {
  Graph graph(input);
  Random random(1);
  graph.add(reference::seeded_conv(random, input.c, filters, square_window(3, 1, 1), 1, Activation::leaky), {0});
  return graph;
}

TEST(CpuResources, TheSecondLevelIsDividedAmongThoseWhoShareIt) {
  const TempFolder folder;
  write_cache(folder, 0, 1, "48K", "00000001,00000001");
  write_cache(folder, 1, 2, "1280K", "00000001,00000001");
  write_cache(folder, 2, 3, "4096K", "ffffffff,ffffffff");
  EXPECT_EQ(read_caches(folder.path()).second_level_bytes, 640 * kKilobyte);
  EXPECT_EQ(read_caches(folder.path()).last_level_bytes, 4096 * kKilobyte);
}

TEST(CpuResources, MissingOrAbsurdSizesDoNoHarm) {
  const TempFolder folder;
  EXPECT_EQ(read_caches(folder.path()).second_level_bytes, 512 * kKilobyte);
  write_cache(folder, 0, 2, "", "1");
  EXPECT_EQ(read_caches(folder.path()).second_level_bytes, 512 * kKilobyte);
  write_cache(folder, 0, 2, "16384K", "");
  EXPECT_EQ(read_caches(folder.path()).second_level_bytes, 1024 * kKilobyte);
  write_cache(folder, 0, 2, "512K", "ffff");
  EXPECT_EQ(read_caches(folder.path()).second_level_bytes, 256 * kKilobyte);
}

TEST(CpuResources, WeightsStayCompactWhereTheCacheOrTheMapIsSmall) {
  EXPECT_EQ(kernels_chosen(convolution({80, 40, 40}, 80), {1}), "winograd compact");
  const Graph graph = convolution({80, 44, 44}, 80);
  EXPECT_EQ(kernels_chosen(graph, {1}), "winograd");
  EXPECT_EQ(kernels_chosen(graph, {1, {1024 * kKilobyte, 1024 * kKilobyte}}), "winograd compact");
}

TEST(CpuResources, WinogradNeedsRoomInTheScratchBudget) {
  const Graph graph = convolution({64, 16, 16}, 32);
  EXPECT_EQ(kernels_chosen(graph, {1, {}, 1024 * kKilobyte}), "winograd");
  EXPECT_EQ(kernels_chosen(graph, {1, {}, 64 * kKilobyte}), "direct");
}

TEST(CpuResources, AFloorCountsTheMultipliesOfTheChosenAlgorithm) {
  Graph graph = convolution({16, 13, 13}, 16);
  Random random(3);
  graph.outputs = {graph.add(reference::seeded_conv(random, 16, 16, Window{}, 1, Activation::leaky), {1})};
  const std::vector<double> floors = Variant(isa_named(""), 1).compile(graph, {})->floors_ms();
  ASSERT_EQ(floors.size(), 3U);
  EXPECT_EQ(floors[0], 0);
  EXPECT_NEAR(floors[1] / floors[2], 441.0 / (13 * 13), 0.05);
}

TEST(CpuResources, EveryCacheSizeGivesTheReferenceResults) {
  Graph block({8, 24, 60});
  Random random(2);
  const auto add = [&](int filters, int size, int groups) {
    const int channels = block.shape(block.last()).c;
    const Window window = square_window(size, 1, size / 2);
    block.add(reference::seeded_conv(random, channels, filters, window, groups, Activation::leaky), {block.last()});
  };
  add(112, 1, 1);
  add(112, 3, 112);
  add(8, 1, 1);
  for (const std::size_t kilobytes : {256, 640, 1024}) {
    const Caches caches{kilobytes * kKilobyte, kilobytes * kKilobyte};
    expect_reference_results(convolution({300, 6, 7}, 20), concat("compact weights in ", kilobytes, " KB"), caches);
    expect_reference_results(block, concat("a depth-first block in ", kilobytes, " KB"), caches);
  }
}

}  // namespace
}  // namespace detector::cpu::test
