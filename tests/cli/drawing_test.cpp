// The flags that choose how pictures are drawn.
#include <set>

#include "build_config.h"
#include "workshop.h"

namespace detector::test {
namespace {

std::string drawing(const Workshop& shop, const std::string& flags) {
  EXPECT_EQ(shop.run_model("test m.names", flags).status, 0) << flags;
  return shop.read("predictions.jpg");
}

TEST(DrawingFlags, EachChangesThePicture) {
  const Workshop shop;
  shop.write("big.ppm", quarters(".rb.", 320, 320));
  std::set<std::string> pictures;
  for (const std::string flags :
       {"", "-line_width 6", "-labels none", "-labels Name", "-labels id,conf", "-font_size 24", "-hide boxes",
        "-hide all", "-hide all -blur red", "-hide all -blur 1", "-hide all -blur red -blur all",
        "-count_line 0,0.9,1,0.9", "-count_line 0,0.9,1,0.9 -hide counts"}) {
    EXPECT_TRUE(pictures.insert(drawing(shop, "big.ppm " + flags)).second) << flags;
  }
  EXPECT_NE(drawing(shop, "big.ppm -classes blue"), drawing(shop, "big.ppm -classes blue -color_mode track"));
}

TEST(DrawingFlags, TheBlurDoesNotWaitForATrack) {
  const Workshop shop;
  const std::string tracked = drawing(shop, "a.ppm -track -thresh 0.8 -out r.csv -hide all -blur blue");
  ASSERT_EQ(count_of("blue", shop.read("r.csv")), 0U) << "too weak to start a track";
  EXPECT_EQ(tracked, drawing(shop, "a.ppm -hide all -blur blue"));
  EXPECT_NE(tracked, drawing(shop, "a.ppm -hide all"));
}

TEST(DrawingFlags, AreRefusedIfTheyCannotBeKept) {
  const Workshop shop;
  const auto run = [&](const std::string& flags) { return shop.run_model("test m.names", "a.ppm " + flags); };
  EXPECT_TRUE(fails_with(run("-blur rde"), 2, {"-blur", "did you mean red"}));
  EXPECT_TRUE(fails_with(run("-blur red -classes blue"), 2, {"-blur", "-classes"}));
  EXPECT_TRUE(fails_with(run("-blur all -save_crops"), 2, {"-blur", "-save_crops"}));
  EXPECT_TRUE(fails_with(run("-labels colour"), 2, {"-labels", "id,name,conf"}));
  EXPECT_TRUE(fails_with(run("-font m.cfg"), 1, {"m.cfg", "no TrueType"}));
  EXPECT_FALSE(shop.has("predictions.jpg"));
  if (DETECTOR_YAML == 0) GTEST_SKIP() << "the rest needs YAML=1";
  shop.write("c.yaml", "blur: red\nsources:\n  - source: a.ppm\n    classes: [blue]\n");
  EXPECT_TRUE(fails_with(shop.run_model("demo m.names", "-config c.yaml -dont_show"), 2, {"c.yaml:4", "-blur"}));
}

}  // namespace
}  // namespace detector::test
