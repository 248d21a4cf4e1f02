// Keypoints, corners and masks in the files that a run writes.
#include "base/random.h"
#include "io/checkpoint.h"
#include "io/label_text.h"
#include "io/results.h"
#include "support/support.h"

namespace detector::io {
namespace {

using test::error_of;
using test::mentions;

Detection plain() { return {{0.5F, 0.5F, 0.25F, 0.5F}, 1, 0, 0.9F, {{0, 0.9F}}}; }

Detection posed() {
  Detection detection = plain();
  detection.keypoints = {{0.25F, 0.5F, 0.75F}, {1, 0, 0.125F}};
  return detection;
}

Detection rotated() {
  Detection detection = plain();
  detection.corners = {{0.5F, -0.25F}, {1, 0.5F}, {0.5F, 1}, {0, 0.5F}};
  return detection;
}

// Two squares of 2 by 2, in a picture of 10 by 4.
Detection masked() {
  Detection detection = plain();
  detection.mask = {10, 4, 1, 1, 5, 2, {1, 1, 0, 1, 1, 1, 1, 0, 1, 1}};
  return detection;
}

TEST(TaskResults, AddAKeyToJson) {
  const auto json = [](const Detection& detection) { return json_frame({1}, {detection}, {"cat"}, {7}); };
  EXPECT_TRUE(mentions(json(plain()), {R"("confidence":0.900000, "track_id":7})"}));
  EXPECT_TRUE(
      mentions(json(posed()), {R"(:7, "keypoints":[[0.250000,0.500000,0.750000],[1.000000,0.000000,0.125000]]})"}));
  EXPECT_TRUE(mentions(json(rotated()), {R"(:7, "corners":[[0.500000,-0.250000],[1.000000,0.500000],[0.5)"}));
  EXPECT_TRUE(mentions(json(masked()), {R"(:7, "polygons":[[[0.110000,0.275000],[0.290000,0.275000],)",
                                        "[0.110000,0.725000]],[[0.410000,0.275000],", "0.725000]]]}"}));
}

TEST(TaskResults, GiveLabelsAsUltralyticsReadsThem) {
  const std::string box = "0 0.5000 0.5000 0.2500 0.5000";
  EXPECT_EQ(label_lines({plain(), plain()}, false), box + "\n" + box + "\n");
  EXPECT_EQ(label_lines({posed()}, true), box + " 0.250000 0.500000 0.7500 1.000000 0.000000 0.1250\n");
  EXPECT_EQ(label_lines({posed()}, false), box + " 0.250000 0.500000 1.000000 0.000000\n");
  EXPECT_EQ(label_lines({rotated()}, false),
            "0 0.500000 0.000000 1.000000 0.500000 0.500000 1.000000 0.000000 0.500000\n");
  EXPECT_EQ(label_lines({masked()}, false),
            "0 0.110000 0.275000 0.290000 0.275000 "
            "0.410000 0.275000 0.590000 0.275000 0.590000 0.725000 0.410000 0.725000 0.410000 0.275000 "
            "0.290000 0.275000 0.290000 0.725000 0.110000 0.725000\n")
      << "over a bridge to the second square, and back";
}

TEST(TaskResults, GiveLabelsThatEndAtThePicturesEdge) {
  Detection over = posed();
  over.box = {0.01114F, 1, 0.02228F, 0.5F};
  over.keypoints[0].x = -1;
  EXPECT_EQ(label_lines({over}, false), "0 0.0111 0.8750 0.0222 0.2500 0.000000 0.500000 1.000000 0.000000\n")
      << "a width of 0.0223 would reach outside";
  over.box.y = 2;
  EXPECT_EQ(label_lines({over}, false), "");
  EXPECT_TRUE(mentions(label_lines({over, rotated()}, false, false), {" 2.0000 ", " -1.000000 ", " -0.250000 "}));
  EXPECT_EQ(dataset_label_lines({posed()}),
            "0 0.500000 0.500000 0.250000 0.500000 0.250000 0.500000 2 1.000000 0.000000 0\n");
}

TEST(TaskResults, ComeBackFromTheJournal) {
  Detection large = plain();
  large.mask = {100, 100, 0, 0, 50, 40};
  Random random(1);
  for (std::uint8_t value = 1; large.mask.pixels.size() < 2000; value = 1 - value) {
    large.mask.pixels.insert(large.mask.pixels.end(), random.one_of({1, 2, 127, 128, 129, 256}), value);
  }
  large.mask.pixels.resize(2000);
  const std::vector<Detection> all = {posed(), plain(), rotated(), masked(), large};
  const std::string bytes = entry_bytes({JournalEntry::State::done, "a.jpg", 10, 4, all});
  const JournalEntry entry = parse_entry(bytes, 1).value_or(JournalEntry());
  ASSERT_EQ(json_frame({1}, entry.detections, {"cat"}), json_frame({1}, all, {"cat"}));
  EXPECT_EQ(entry.detections.back().mask.pixels, large.mask.pixels);
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    ASSERT_LT(parse_entry(bytes.substr(0, size), 1).value_or(JournalEntry()).detections.size(), all.size()) << size;
  }
  large.mask.left = 51;
  EXPECT_FALSE(parse_entry(entry_bytes({JournalEntry::State::done, "a.jpg", 10, 4, {large}}), 1)) << "off its picture";
}

TEST(Checkpoint, ResumesAnOnnxModelOnlyAsItRan) {
  const test::TempFolder folder;
  PictureRunOptions options;
  options.files.cfg = folder.write("m.onnx", "graph");
  options.out = folder.path("r.json");
  options.resume = true;
  ModelInfo model;
  model.classes = 1;
  model.task = Task::segment;
  model.max_boxes = 300;
  model.side_files = {folder.write("m.data", "weights")};
  const Callbacks callbacks;
  {
    Checkpoint first(options, model, "", callbacks);
    first.add({JournalEntry::State::done, "a.jpg", 10, 4, {masked()}});
    first.close(false);
  }
  const auto refusal = [&](const std::function<void(DetectOptions&, ModelInfo&)>& change) {
    PictureRunOptions other = options;
    ModelInfo info = model;
    change(other.detect, info);
    return error_of([&] { const Checkpoint resumed(other, info, "", callbacks); });
  };
  EXPECT_EQ(refusal([](auto& detect, auto&) { detect.max_boxes = 300; }), "(no error)");
  EXPECT_TRUE(mentions(refusal([](auto& detect, auto&) { detect.max_boxes = 0; }), {"had -max_boxes 300"}));
  EXPECT_TRUE(mentions(refusal([](auto&, auto& info) { info.task = Task::detect; }), {"had -task segment"}));
  EXPECT_TRUE(mentions(refusal([](auto&, auto& info) { info.fit = Fit::top_left; }), {"had no -fit"}));
  EXPECT_TRUE(mentions(refusal([](auto&, auto& info) { info.bgr = true; }), {"had no -channel_order"}));
  EXPECT_TRUE(mentions(refusal([](auto&, auto& info) { info.pixel_range = 255; }), {"had no -pixel_range"}));
  EXPECT_TRUE(mentions(refusal([&](auto&, auto&) { folder.write("m.data", "retrained"); }), {"had other weights"}));
  EXPECT_TRUE(mentions(refusal([&](auto&, auto&) { folder.write("m.onnx", "deeper"); }), {"had another model"}));
}

}  // namespace
}  // namespace detector::io
