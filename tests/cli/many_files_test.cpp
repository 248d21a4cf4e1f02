#include <unistd.h>

#include <sstream>

#include "base/text.h"
#include "cli/workshop.h"
#include "io/picture_pipeline.h"
#include "vision/encode.h"

namespace detector::test {
namespace {

Words pictures_printed(const std::string& out) {
  Words paths;
  std::istringstream lines(out);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t end = line.find(": Predicted in");
    if (end != std::string::npos) paths.push_back(line.substr(0, end));
  }
  return paths;
}

TEST(ManyFiles, PatternsMatchAsInTheShell) {
  const Workshop shop;
  for (const char* name : {"p/a.jpg", "p/b.PNG", "p/c.dat", "p/.hidden.jpg", "p/x/d.jpg", "p/x/x/e.jpg", "p/.git/f.jpg",
                           "p/[old]/g.jpg", "q/a1.jpg", "q/a[1].jpg", "q/*.png", "q/h.png"}) {
    shop.write(name, quarters("r..."));
  }
  shop.write("p/notes.md", "");
  shop.write("lists/one.txt", "a.ppm\n");
  ASSERT_EQ(symlink("..", shop.path("p/x/up").c_str()), 0);
  ASSERT_EQ(symlink("../../q", shop.path("p/x/linked").c_str()), 0);  // ** does not follow it.
  const std::pair<std::string, Words> cases[] = {
      {"p/*", {"p/a.jpg", "p/b.PNG"}},
      {"p/?.dat", {"p/c.dat"}},
      {"p/**/*.jpg", {"p/[old]/g.jpg", "p/a.jpg", "p/x/d.jpg", "p/x/x/e.jpg"}},
      {"p/**", {"p/[old]/g.jpg", "p/a.jpg", "p/b.PNG", "p/x/d.jpg", "p/x/x/e.jpg"}},
      {"**/x/**/[d-e].jpg", {"p/x/d.jpg", "p/x/x/e.jpg"}},
      {"p/*/", {"p/[old]/g.jpg", "p/x/d.jpg"}},
      {"p/x/l*/h.png", {"p/x/linked/h.png"}},
      {"*/a.jpg", {"p/a.jpg"}},
      {"p/[old]/*.jpg", {"p/[old]/g.jpg"}},
      {"q/a[1].jpg", {"q/a[1].jpg"}},
      {"q/*.png", {"q/*.png"}},
      {"lists/*.txt", {"a.ppm"}},
      {shop.path("p/a*"), {shop.path("p/a.jpg")}}};
  for (const auto& [pattern, expected] : cases) {
    const Outcome outcome = shop.run({"test", pattern, "m.cfg", "m.weights", "-device", "cpu"});
    EXPECT_EQ(outcome.status, 0) << pattern << outcome.err;
    EXPECT_EQ(pictures_printed(outcome.out), expected) << pattern;
  }
  const Outcome none = shop.run_model("test", "p/*.gif a.ppm");
  EXPECT_TRUE(fails_with(none, 1, {"p/*.gif", "no picture matches"}));
  EXPECT_EQ(pictures_printed(none.out), Words{"a.ppm"});
}

TEST(ManyFiles, APatternLeavesOutTheOutputFolder) {
  const Workshop shop;
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(pictures_printed(shop.run_model("test", "** -out_dir out -save_crops").out), Words{"a.ppm"});
  }
  EXPECT_EQ(shop.list("out"), (Words{"a.jpg", "crops"}));
}

// Large pictures among small ones, so that they finish out of order.
Words write_uneven_pictures(const Workshop& shop) {
  const char* const colours[] = {"r...", ".b..", "....", "mm.r", "bbbb"};
  Words paths;
  for (int i = 0; i < 40; ++i) {
    const int side = i % 7 == 0 ? 400 : 16;
    paths.push_back(shop.write(concat("in/", 100 + i, ".ppm"), i == 11 ? "P6" : quarters(colours[i % 5], side, side)));
  }
  return paths;
}

TEST(ManyFiles, WorkersGiveTheSameInTheSameOrder) {
  const Workshop shop;
  write_uneven_pictures(shop);
  const Outcome one = shop.run_model("test m.names", "in -workers 1 -out one.jsonl -out_dir one");
  const Outcome many = shop.run_model("test m.names", "in -workers 4 -out many.jsonl -out_dir many");
  EXPECT_TRUE(fails_with(many, 1, {"in/111.ppm"}));
  EXPECT_EQ(pictures_printed(many.out).size(), 39U);
  EXPECT_EQ(without_times(many.out), without_times(one.out));
  EXPECT_EQ(shop.read("many.jsonl"), shop.read("one.jsonl"));
  ASSERT_EQ(shop.list("many"), shop.list("one"));
  EXPECT_EQ(shop.list("one").size(), 39U);
  for (const std::string& name : shop.list("one")) EXPECT_EQ(shop.read("many/" + name), shop.read("one/" + name));
}

// A GPU's batches, on the CPU.
TEST(ManyFiles, BatchesGiveEachPictureItsOwnBoxes) {
  const Workshop shop;
  const Words paths = write_uneven_pictures(shop);
  ModelOptions options;
  options.device = "cpu";
  options.threads = 1;
  const Model model({shop.path("m.cfg"), shop.path("m.weights")}, options);
  Context alone(model);
  const auto summary = [](const std::vector<Detection>& detections) {
    std::string text;
    for (const Detection& found : detections) text += concat(found.class_id, "@", found.box.x, ",", found.box.y, " ");
    return text;
  };
  io::PicturePipelineOptions batched = {{}, {}, {2, true, 4, Context::kMaxInFlight}, 3};
  io::PicturePipeline pipeline(model, batched);
  for (const std::string& path : paths) pipeline.add(path);
  for (const std::string& path : paths) {
    io::Picture picture = pipeline.take();
    ASSERT_EQ(picture.path, path);
    ASSERT_EQ(picture.failure.has_value(), path == paths[11]);
    if (picture.failure) continue;
    EXPECT_EQ(summary(picture.detections), summary(alone.detect(load_image(path).view())));
  }

  batched.detect.classes = {9};
  io::PicturePipeline failing(model, batched);
  for (const std::string& path : paths) failing.add(path);
  for (const std::string& path : paths) EXPECT_TRUE(mentions(failing.take().failure.value().what(), {path}));
}

TEST(ManyFiles, APictureIsDecodedIntoTheStorageOfAnEarlierOne) {
  const Workshop shop;
  ModelOptions options;
  options.device = "cpu";
  io::PicturePipeline pipeline(Model({shop.path("m.cfg"), shop.path("m.weights")}, options), {});
  Image storage;
  storage.pixels.resize(20'000, 7);  // More than a.ppm needs, so that a new buffer would have another capacity.
  pipeline.recycle(std::move(storage));
  pipeline.add(shop.path("a.ppm"));
  const Image image = pipeline.take().image;
  EXPECT_EQ(image.pixels.capacity(), 20'000U);
  EXPECT_TRUE(image.pixels == load_image(shop.path("a.ppm")).pixels);
}

TEST(ManyFiles, LargePicturesAreReadAheadOnlyAsFarAsMemoryAllows) {
  if (!caps_memory()) GTEST_SKIP() << "a sanitizer cannot run under a cap on memory";
  const Workshop shop;
  constexpr int kSide = 5000;
  Image red = {kSide, kSide, PixelFormat::rgb, std::vector<std::uint8_t>(std::size_t{3} * kSide * kSide)};
  for (std::uint8_t *pixel = red.pixels.data(), *end = pixel + red.pixels.size(); pixel < end; pixel += 3) *pixel = 255;
  const std::string jpeg = encode_jpeg(red.view());
  for (int i = 0; i < 16; ++i) shop.write(concat("in/", i, ".jpg"), jpeg);
  Conditions conditions;
  conditions.memory = std::size_t{700} << 20;
  const Outcome outcome = shop.run_model("test m.names", "in -workers 8", conditions);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(count_of("red: 88%", outcome.out), 16U * 4);
}

TEST(ManyFiles, PredictionsShowTheLastPictureThatCouldBeRead) {
  const Workshop shop;
  shop.write("b.ppm", quarters("bbb."));
  shop.run_model("test", "b.ppm");
  const std::string expected = shop.read("predictions.jpg");
  shop.write("predictions.jpg", "old");
  EXPECT_TRUE(fails_with(shop.run_model("test", "a.ppm b.ppm missing.jpg"), 1, {"missing.jpg"}));
  EXPECT_TRUE(shop.read("predictions.jpg") == expected);
}

TEST(ManyFiles, CropsGoByClassAndStayInTheirFolder) {
  const Workshop shop;
  shop.write("m.names", "../../up\n..\n");
  shop.write("more/A.png", quarters("b...", 200, 100));
  EXPECT_EQ(shop.run_model("test m.names", "a.ppm more -save_crops -out_dir out").status, 0);
  EXPECT_EQ(shop.list("out/crops"), (Words{".._.._up", "_.."}));
  EXPECT_EQ(shop.list("out/crops/.._.._up"), Words{"a_2.jpg"});
  EXPECT_EQ(shop.list("out/crops/_.."), (Words{"A-2_1.jpg", "a_1.jpg"}));
  const Image crop = load_image(shop.path("out/crops/_../A-2_1.jpg"));
  ASSERT_EQ(std::pair(crop.width, crop.height), std::pair(100, 50));
  for (std::size_t at = 0; at < crop.pixels.size(); ++at) ASSERT_NEAR(crop.pixels[at], at % 3 == 2 ? 255 : 0, 8) << at;

  shop.write("m.names", "red\nblue\n");
  EXPECT_EQ(shop.run_model("test m.names", "a.ppm -save_crops -classes red").status, 0);
  EXPECT_EQ(shop.list("crops"), Words{"red"});
  EXPECT_TRUE(fails_with(shop.run_model("test m.names", "a.ppm crops/red -save_crops -classes red"), 1,
                         {"a_1.jpg", "would replace an input"}));
}

TEST(ManyFiles, OnlyATerminalGetsTheProgressBar) {
  const Workshop shop;
  Conditions conditions;
  conditions.terminal = true;
  const std::string shown = shop.run_model("test", "a.ppm a.ppm a.ppm a.ppm", conditions).err;
  EXPECT_TRUE(mentions(shown, {"Pictures: 1 of 4 [#####...............]"}));
  EXPECT_EQ(shown.substr(shown.size() - 4), "\r\033[K");
  EXPECT_EQ(count_of("Pictures", shop.run_model("test", "a.ppm a.ppm a.ppm a.ppm").err), 0U);
}

TEST(ManyFiles, PicturesAreTrackedAsFrames) {
  const Workshop shop;
  for (int i = 0; i < 4; ++i) shop.write(concat("in/", i, ".ppm"), quarters(i < 2 ? "r..." : "r..b"));
  const Outcome outcome =
      shop.run_model("test m.names", "in -count_zone 0.5,0.5,1,0.5,1,1,0.5,1 -out r.csv -workers 2");
  EXPECT_EQ(outcome.status, 0);
  const std::string rows = shop.read("r.csv");
  EXPECT_TRUE(mentions(rows, {"height_px,track_id\n"}));
  EXPECT_EQ(count_of("0.0,0.0,32.0,32.0,1\n", rows), 4U);
  EXPECT_GE(count_of("32.0,32.0,32.0,32.0,2\n", rows), 1U);
  EXPECT_TRUE(mentions(outcome.out.substr(outcome.out.rfind("%\n")), {"Zone 1", "blue"}));
  shop.run_model("test m.names", "in -track -out r.json");
  EXPECT_EQ(count_of(R"("confidence":0.880797, "track_id":1})", shop.read("r.json")), 4U);
}

TEST(ManyFiles, TilesFindWhatTheWholePictureHides) {
  const Workshop shop;
  // Red fills a sixteenth of the picture: a quarter of one of the model's cells, but all of a cell of the first tile.
  std::string picture = quarters("....", 256, 256);
  const std::size_t pixels = picture.size() - std::size_t{256} * 256 * 3;
  for (std::size_t at = 0; at < std::size_t{64} * 64; ++at) picture[pixels + (at / 64 * 256 + at % 64) * 3] = '\xFF';
  shop.write("small.ppm", picture);
  shop.write("small.txt", "0 0.125 0.125 0.25 0.25\n");
  const std::string tiles = "small.ppm -tile_size 128 -tile_overlap 0";
  EXPECT_EQ(count_of("red:", shop.run_model("test m.names", "small.ppm").out), 0U);
  EXPECT_TRUE(mentions(shop.run_model("test m.names", tiles + " -ext_output").out,
                       {"red: 88%\t(left_x:    0   top_y:    0   width:   64   height:   64)"}));
  EXPECT_TRUE(mentions(shop.run_model("map m.names", "small.ppm").out, {"name = red, ap = 0.00%"}));
  EXPECT_TRUE(mentions(shop.run_model("map m.names", tiles).out, {"name = red, ap = 100.00%"}));
  EXPECT_EQ(shop.run_model("valid m.names", tiles).status, 0);
  EXPECT_TRUE(mentions(shop.read("results/comp4_det_test_red.txt"), {"small 0.880797 1.000000 1.000000 65.000000 65"}));
}

}  // namespace
}  // namespace detector::test
