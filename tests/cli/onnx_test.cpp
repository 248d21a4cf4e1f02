// The commands with an ONNX model, which finds a green cell of 8 by 8 pixels: see tests/project/onnx_spot.py.
#include "base/text.h"
#include "cli/workshop.h"
#include "support/onnx_spot.h"

namespace detector::test {
namespace {

constexpr const char* kFound = "spot: 88%";

std::string ppm(const Image& image) {
  return concat("P6 ", image.width, " ", image.height, " 255\n", std::string(image.pixels.begin(), image.pixels.end()));
}

class OnnxShop : public Workshop {
 public:
  explicit OnnxShop(const Words& kind = {}) {
    write_onnx_spot(path("y.onnx"), kind);
    write("spot.ppm", ppm(spot_picture()));
  }

  Outcome run_line(const std::string& line) const { return run(words_of(line + " -device cpu -threads 1")); }
};

TEST(OnnxCommands, TakeTheModelsOwnSettingsUnlessAFlagReplacesThem) {
  const OnnxShop shop({"pose"});
  const Outcome plain = shop.run_line("test y.onnx spot.ppm -out r.json");
  EXPECT_EQ(without_times(plain.out), "spot.ppm: Predicted in T milli-seconds.\nspot: 88%\n");
  EXPECT_EQ(count_of("keypoints", shop.read("r.json")), 1U);
  EXPECT_TRUE(
      mentions(shop.run_line("test -model y.onnx m.names spot.ppm -task detect -out r.json").out, {"red: 88%"}));
  EXPECT_EQ(count_of("keypoints", shop.read("r.json")), 0U);
  EXPECT_TRUE(mentions(shop.run_line("test y.onnx spot.ppm -pixel_range 2").out, {"spot: 100%"}));
  EXPECT_EQ(count_of("dot: ", shop.run_line("test y.onnx a.ppm -max_boxes 3").out), 3U);

  Image pair = spot_picture();  // Two neighbours, whose boxes overlap by a half.
  const Image other = spot_picture(64, 64, 24);
  for (std::size_t at = 0; at < pair.pixels.size(); ++at) pair.pixels[at] |= other.pixels[at];
  shop.write("pair.ppm", ppm(pair));
  EXPECT_EQ(count_of(kFound, shop.run_line("test y.onnx pair.ppm").out), 2U) << "Ultralytics suppresses above 0.7";
  EXPECT_EQ(count_of(kFound, shop.run_line("test y.onnx pair.ppm -nms 0.45").out), 1U);
}

TEST(OnnxCommands, RefuseOtherFormatsBeforeTheyLookAtInputs) {
  const Workshop shop;
  for (const char* line : {"test y.pt gone", "demo gone.mp4 y.ENGINE", "map gone.data -model y.tflite",
                           "test y.torchscript gone", "test y.mlpackage/ gone", "test -model y.safetensors gone"}) {
    EXPECT_TRUE(fails_with(shop.run(words_of(line)), 1, {"yolo export model=y.pt format=onnx"})) << line;
  }
  EXPECT_TRUE(fails_with(shop.run({"test", "my y.pb", "gone"}), 1, {"model=\"my y.pt\" format"}));
  for (const char* line : {"demo y.onnx data.yaml gone", "test data.YML y.onnx gone"}) {
    EXPECT_TRUE(fails_with(shop.run(words_of(line)), 1, {"data.", "YAML files are not read", ".names"})) << line;
  }
}

TEST(OnnxCommands, TakeAFileOfNoKnownKindAfterModelForOnnx) {
  const OnnxShop shop;
  for (const std::string name : {"best", "best.v2"}) {
    shop.write(name, shop.read("y.onnx"));
    EXPECT_TRUE(mentions(shop.run_line("test spot.ppm -model " + name).out, {kFound})) << name;
  }
  EXPECT_TRUE(fails_with(shop.run_line("test spot.ppm -model m.cfg"), 1, {"no model called"}));
}

TEST(OnnxCommands, DoNotExportOnnxAgain) {
  EXPECT_TRUE(fails_with(OnnxShop().run(words_of("export y.onnx -out z.onnx")), 1, {"y.onnx", "ONNX already"}));
}

TEST(OnnxCommands, ReplaceNoFileOfTheModel) {
  const OnnxShop shop({"external"});
  for (const std::string file : {"y.onnx", "y.onnx.data"}) {
    EXPECT_TRUE(fails_with(shop.run_line("test y.onnx spot.ppm -out " + file), 1, {"would replace an input"})) << file;
  }
}

// In a square input, the padding above a flat picture puts its spot between two cells, where it is not found.
TEST(OnnxCommands, FitADynamicInputToPicturesOfOneSize) {
  const OnnxShop shop({"dynamic"});
  for (const char* name : {"flat/1.ppm", "flat/2.ppm"}) shop.write(name, ppm(spot_picture(64, 24, 16, 8)));
  shop.write("flat/3.ppm", "no picture");
  shop.write("other/1.ppm", ppm(spot_picture(64, 24, 16, 8)));
  const std::pair<const char*, std::size_t> cases[] = {
      {"test y.onnx flat/1.ppm", 1},    {"test y.onnx flat", 2},         {"test y.onnx flat -size 64", 0},
      {"test y.onnx flat spot.ppm", 1}, {"demo y.onnx other/%d.ppm", 1}, {"demo y.onnx other/%d.ppm -size 64", 0}};
  for (const auto& [line, found] : cases) {
    EXPECT_EQ(count_of(kFound, shop.run_line(line + std::string(" -dont_show")).out), found) << line;
  }
  EXPECT_TRUE(mentions(shop.run_line("test y.onnx flat/1.ppm -fit stretch").err, {"64x64 stretched"}));

  const std::string resume = "test y.onnx other -out r.csv -resume";
  EXPECT_EQ(shop.run_line(resume).status, 0);
  shop.write("other/2.ppm", ppm(spot_picture()));
  EXPECT_TRUE(fails_with(shop.run_line(resume), 1, {"had -size 64x24"}));
  EXPECT_EQ(shop.run_line(resume + " -size 64x24").status, 0);
}

TEST(OnnxCommands, ScoreTheLabelsThatTheySave) {
  for (const std::string task : {"segment", "pose", "obb"}) {
    const OnnxShop shop({task});
    shop.write("set/1.ppm", ppm(spot_picture(64, 64, task == "obb" ? 0 : 16)));  // The rotated box crosses the edge.
    // A mask has only the green pixels, which are a third of the box.
    const std::string scoring =
        task == "segment" ? "map y.onnx set -iou_thresh 0.3" : "map y.onnx set -iou_thresh 0.99";
    ASSERT_EQ(shop.run_line("test y.onnx set -save_labels").status, 0);
    EXPECT_TRUE(mentions(shop.run_line(scoring).out, {"name = spot, ap = 100.00%"})) << task;
    EXPECT_EQ(shop.run_line("recall y.onnx set").status, 0) << task;
    if (task == "obb") continue;
    EXPECT_TRUE(mentions(shop.run_line(scoring + " -task detect").err, {"1.txt, are taken for polygons"})) << task;
  }
}

TEST(OnnxCommands, FindLabelsBesideImagesIfThereAreNoOthers) {
  const OnnxShop shop;
  shop.write("images/own/images/val/1.ppm", ppm(spot_picture()));
  shop.write("images/own/labels/val/1.txt", "0 .3125 .6875 .375 .125\n");
  const std::string line = "map y.onnx images/own/images/val";
  EXPECT_TRUE(mentions(shop.run_line(line).out, {"name = spot, ap = 100.00%"}));
  shop.write("images/own/images/val/1.txt", "0 .8 .2 .1 .1\n");
  EXPECT_TRUE(mentions(shop.run_line(line).out, {"name = spot, ap = 0.00%"}));
}

TEST(OnnxCommands, ScoreByTheDataSetsNames) {
  const OnnxShop shop({"segment"});
  shop.write("sets/own.names", "cat\nbird\nSPOT\n");
  shop.write("sets/test/JPEGImages/1.ppm", ppm(spot_picture()));
  shop.write("sets/test/labels/1.txt", "2 .3125 .6875 .375 .125\n");
  shop.write("list.txt", "sets/test/JPEGImages/1.ppm\n");
  shop.write("own.data", "names=sets/own.names\nvalid=list.txt\n");
  for (const char* line : {"map own.data y.onnx", "map y.onnx list.txt sets/own.names", "map y.onnx sets/test"}) {
    const Outcome outcome = shop.run_line(line);
    EXPECT_TRUE(mentions(outcome.out, {"class_id = 2, name = SPOT, ap = 100.00%", "= 0.333333"})) << line;
    EXPECT_TRUE(mentions(outcome.err, {"spot as SPOT", "lacks cat, bird", "not its masks"})) << line;
  }
  EXPECT_TRUE(mentions(shop.run_line("recall own.data y.onnx").err, {"Recall:100.00%"}));
  EXPECT_EQ(shop.run_line("valid own.data y.onnx -out r_").status, 0);
  EXPECT_EQ(shop.list("results"), (Words{"r_SPOT.txt", "r_bird.txt", "r_cat.txt"}));
  EXPECT_TRUE(mentions(shop.read("results/r_SPOT.txt"), {"1 0.880797 9.000000 41.000000 33.000000 49.000000\n"}));

  shop.write("sets/own.names", "cat\nbird\ndog\n");
  EXPECT_TRUE(fails_with(shop.run_line("map own.data y.onnx"), 1, {"own.names", "none of these 3 classes"}));
}

}  // namespace
}  // namespace detector::test
