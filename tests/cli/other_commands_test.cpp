#include <cstring>

#include "cli/workshop.h"
#include "detector/image.h"

namespace detector::test {
namespace {

// Both red objects and one of the two blue ones are found, and one red box is false.
class Labelled : public Workshop {
 public:
  Labelled() {
    write("set/JPEGImages/COCO_val2014_0042.ppm", quarters(".rb."));
    write("set/labels/COCO_val2014_0042.txt", "0 .75 .25 .5 .5\r\n1 .25 .75 .5 .5\r\n");
    write("set/JPEGImages/7.ppm", quarters("r..r"));
    write("set/labels/7.txt", "0 .25 .25 .5 .4\n1 .75 .25 .125 .125\n");
    write("set/list.txt", "JPEGImages/COCO_val2014_0042.ppm\nJPEGImages/7.ppm\n");
    write("m.data", kData);
  }

  static inline const std::string kData = "classes=2\nnames=m.names\nvalid=set/list.txt\ntrain=set/list.txt\n";
};

TEST(MapCommand, PrintsDarknetsReport) {
  const Labelled shop;
  const Outcome outcome = shop.run_model("map m.data", "");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out,
            "\n detections_count = 4, unique_truth_count = 4  \n"
            "class_id = 0, name = red, ap = 100.00%   \t (TP = 2, FP = 1) \n"
            "class_id = 1, name = blue, ap = 50.00%   \t (TP = 1, FP = 0) \n"
            "\n for conf_thresh = 0.25, precision = 0.75, recall = 0.75, F1-score = 0.75 \n"
            " for conf_thresh = 0.25, TP = 3, FP = 1, FN = 1, average IoU = 70.00 % \n"
            "\n IoU threshold = 50 %, used Area-Under-Curve for each unique Recall \n"
            " mean average precision (mAP@0.50) = 0.750000, or 75.00 % \n");
  EXPECT_TRUE(mentions(outcome.err, {"Total Detection Time: "}));
  EXPECT_TRUE(mentions(shop.run_model("map m.names", "set/JPEGImages -points 11 -iou_thresh 0.9 -thresh 0.95").out,
                       {"precision = 0.00, recall = 0.00, F1-score = 0.00", "used 11 Recall-points",
                        "blue, ap = 54.55%", "red, ap = 18.18%"}));
}

TEST(MapCommand, FindsTheLabelsOfAPathThatStartsWithJpegImages) {
  const Workshop shop;
  shop.write("JPEGImages/a.ppm", quarters(".rb."));
  shop.write("labels/a.txt", "0 .75 .25 .5 .5\n1 .25 .75 .5 .5\n");
  EXPECT_TRUE(mentions(shop.run_model("map m.names", "JPEGImages").out, {"unique_truth_count = 2", "or 100.00 %"}));
  shop.write("JPEGImages/a.txt", "0 .75 .25 .5 .5\n");
  EXPECT_TRUE(mentions(shop.run_model("map m.names", "JPEGImages").out, {"unique_truth_count = 1"}))
      << "the file that Darknet reads comes first";
}

TEST(MapCommand, AddsCocoFiguresAndCharts) {
  const Labelled shop;
  shop.write("m.names", "../red\nblue\n");
  const Outcome outcome = shop.run_model("map m.data", "-coco -out_dir charts");
  EXPECT_TRUE(
      mentions(outcome.out, {" Average Precision  (AP) @[ IoU=0.50      | area=   all | maxDets=100 ] = 0.7525\n"}));
  EXPECT_EQ(shop.list("charts"), (Words{"confusion.png", "precision-recall-0-.._red.png", "precision-recall-1-blue.png",
                                        "precision-recall.png", "report.html"}));
  EXPECT_GT(load_image(shop.path("charts/confusion.png")).width, 200);
  EXPECT_NE(shop.read("charts/precision-recall.png"), shop.read("charts/precision-recall-1-blue.png"));
}

TEST(MapCommand, LeavesOutDifficultObjects) {
  const Labelled shop;
  shop.write("m.data", Labelled::kData + "difficult=hard.txt\n");
  shop.write("hard.txt", "hard/42.jpg\nhard/7.jpg\n");
  shop.write("hard/7.txt", "0 .75 .75 .5 .5\n");
  EXPECT_TRUE(mentions(shop.run_model("map m.data", "").out, {"detections_count = 3, unique_truth_count = 4"}));
}

TEST(MapCommand, NamesWhatIsWrongWithTheData) {
  const struct {
    const char* name;
    std::string contents;
    const char* place;
    const char* cause;
  } cases[] = {
      {"set/labels/7.txt", "0 .5 .5 .1 .1\n2 .5 .5 .1 .1\n", "7.txt:2", "class"},
      {"m.names", "red\nblue\ngreen\n", "m.names", "3 names, but m.cfg has classes=2"},
      {"m.data", "names=m.names\n", "m.data", "`valid`"},
      {"set/list.txt", "\n", "list.txt", "no pictures"},
      {"set/list.txt", "a.ppm\n", "a.txt", "label file is missing"},
      {"set/JPEGImages/7.ppm", "", "7.ppm", "empty"},
  };
  for (const auto& c : cases) {
    const Labelled shop;
    shop.write(c.name, c.contents);
    EXPECT_TRUE(fails_with(shop.run_model("map m.data", ""), 1, {c.place, c.cause}));
  }
}

TEST(ValidCommand, WritesVocFiles) {
  const Labelled shop;
  shop.write("m.names", "../red\nblue\n");
  EXPECT_EQ(shop.run_model("valid m.data", "").status, 0);
  EXPECT_EQ(shop.list("results"), (Words{"comp4_det_test_.._red.txt", "comp4_det_test_blue.txt"}));
  EXPECT_EQ(shop.read("results/comp4_det_test_blue.txt"),
            "COCO_val2014_0042 0.731059 1.000000 33.000000 33.000000 64.000000\n");
}

TEST(ValidCommand, WritesCocoJson) {
  const Labelled shop;
  shop.write("m.data", Labelled::kData + "eval=coco\n");
  EXPECT_EQ(shop.run_model("valid m.data", "-classes blue -out blue").status, 0);
  EXPECT_EQ(shop.read("results/blue.json"),
            "[\n{\"image_id\":42, \"category_id\":2, \"bbox\":[0.000000, 32.000000, 32.000000, 32.000000], "
            "\"score\":0.731059}\n]\n");
  EXPECT_EQ(shop.run_model("valid m.data", "set/JPEGImages/7.ppm -classes blue").status, 0);
  EXPECT_EQ(shop.read("results/coco_results.json"), "[\n\n]\n");
  shop.write("m.data", Labelled::kData + "eval=kitti\n");
  EXPECT_TRUE(fails_with(shop.run_model("valid m.data", ""), 1, {"m.data", "eval=kitti"}));
}

TEST(RecallCommand, PrintsRunningTotals) {
  EXPECT_TRUE(mentions(Labelled().run_model("recall m.data", "").err,
                       {"    0     2     2\tRPs/Img: 4.00\tIOU: 100.00%\tRecall:100.00%\n"
                        "    1     3     4\tRPs/Img: 4.00\tIOU: 71.56%\tRecall:75.00%\n"}));
}

TEST(AnchorsCommand, PrintsAndWritesAnchors) {
  const Labelled shop;
  const Outcome outcome = shop.run(words_of("calc_anchors m.data -num_of_clusters 3 -width 400 -height 200"));
  EXPECT_EQ(outcome.out, "counters_per_class = 2, 2\n\n avg IoU = 100.00 % \nanchors =  50, 25, 200, 80, 200,100\n");
  EXPECT_EQ(shop.read("anchors.txt"), " 50, 25, 200, 80, 200,100");
  EXPECT_EQ(shop.read("counters_per_class.txt"), "counters_per_class = 2, 2");
  EXPECT_TRUE(mentions(shop.run(words_of("calc_anchors m.data -num_of_clusters 1 -width 8 -height 8")).out,
                       {"anchors = 3.2500,3.0500\n"}));
  EXPECT_TRUE(
      fails_with(shop.run(words_of("calc_anchors m.data -width 64 -height 64")), 1, {"only 3 different sizes"}));
}

TEST(DumpCommand, WritesNumpyFiles) {
  const Workshop shop;
  EXPECT_EQ(shop.run_model("dump", "a.ppm -layers 0,-1 -out tensors").status, 0);
  EXPECT_EQ(shop.list("tensors"), (Words{"0.npy", "2.npy"}));
  const std::string file = shop.read("tensors/0.npy");
  const float expected[] = {0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 0};
  ASSERT_EQ(file.size(), 128 + sizeof expected);
  EXPECT_EQ(file.substr(0, 10), std::string("\x93NUMPY\x01\x00\x76\x00", 10));
  EXPECT_TRUE(mentions(file, {"'<f4'", "'shape': (3, 2, 2)"}));
  float values[std::size(expected)];
  std::memcpy(values, file.data() + 128, sizeof values);
  for (std::size_t i = 0; i < std::size(expected); ++i) EXPECT_NEAR(values[i], expected[i], 1e-5) << i;
  EXPECT_TRUE(fails_with(shop.run_model("dump", "a.ppm -layers 3 -out tensors"), 1, {"layer 3"}));
}

TEST(BenchCommand, ReportsEachBatchAndStep) {
  const Workshop shop;
  const std::string json = shop.run_model("bench", "-runs 2 -batch 1,3 -layers -json").out;
  EXPECT_TRUE(mentions(json, {R"("device": "cpu")", R"("simulated": false)", R"("precision": "fp32")",
                              R"("threads": 1)", R"("runs": 2)", R"({"batch": 3)", R"("output": [7, 2, 2])"}));
  for (const std::string key : {"\"forward_ms\": ", "\"network_ms\": ", "\"load_ms\": ", "\"peak_rss_mb\": "}) {
    EXPECT_GT(std::stod(json.substr(json.find(key) + key.size())), 0) << key;
  }
  EXPECT_EQ(json.find('\n'), json.size() - 1);
  EXPECT_TRUE(
      mentions(shop.run_model("bench", "-runs 1 -layers").out, {"GFLOP/s", "workspace", "7x2x2", "forward ms"}));
  EXPECT_TRUE(fails_with(shop.run_model("bench", "-size 8192x8192 -batch 1024"), 1, {"memory"}));
}

TEST(BenchCommand, ShowsWhatHalfChoseAndMentionsItOnlyWhereItWouldGain) {
  const Workshop shop;
  shop.write("wide.cfg",
             "[net]\nwidth=4\nheight=4\nchannels=256\n[convolutional]\nfilters=256\nsize=1\nactivation=linear\n");
  shop.write("wide.weights", shop.read("m.weights").substr(0, 20) + std::string(std::size_t{257} * 256 * 4, '\0'));
  const auto bench = [&](const std::string& flags) {
    return shop.run(words_of("bench wide.cfg wide.weights -device cpu -runs 1 " + flags)).out;
  };
  const std::string half = bench("-precision Half -layers");
  EXPECT_TRUE(mentions(half, {"half, with "}));
  const bool has_pairs = mentions(half, {"100% of the arithmetic"});
  EXPECT_EQ(static_cast<bool>(mentions(half, {"gemm in "})), has_pairs);
  EXPECT_EQ(static_cast<bool>(mentions(bench(""), {"-precision half would"})), has_pairs);
  for (const std::string& report :
       {half, bench("-precision fp32"), bench("-json"), shop.run_model("bench", "-runs 1").out}) {
    EXPECT_FALSE(mentions(report, {"-precision half"})) << report;
  }
  EXPECT_TRUE(mentions(bench("-precision half -json"), {R"("precision": "half")"}));
}

TEST(BenchCommand, RefusesABatchWhoseInputsOrOutputsDoNotFit) {
  if (!caps_memory()) GTEST_SKIP() << "this needs a cap on memory";
  const Workshop shop;
  EXPECT_TRUE(fails_with(shop.run_model("bench", "-size 512 -batch 1024"), 1, {"inputs", "memory available"}));
  shop.write("up.cfg", "[net]\nwidth=32\nheight=32\nchannels=3\n[upsample]\nstride=16\n");
  shop.write("up.weights", shop.read("m.weights"));
  EXPECT_TRUE(fails_with(shop.run(words_of("bench up.cfg up.weights -allow_extra_weights -device cpu -batch 1024")), 1,
                         {"output tensors", "memory available"}));
}

TEST(Program, AnswersWithoutAModel) {
  const Workshop shop;
  EXPECT_TRUE(mentions(shop.run({"--version"}).out,
                       {"GPU=", " CUDNN=", " CUDNN_HALF=", " OPENCV=", " OPENMP=", " OPENCL=", "instruction set: "}));
  EXPECT_TRUE(mentions(shop.run({"--help"}).out, {"calc_anchors", "Examples:"}));
  EXPECT_TRUE(mentions(shop.run({"map", "-help"}).out, {"-iou_thresh T", "Examples:"}));
  EXPECT_EQ(shop.run({}).status, 2);
  EXPECT_TRUE(
      fails_with(shop.run(words_of("detector train m.data m.cfg m.conv.137 -map -clear")), 2, {"detector-train"}));
  EXPECT_TRUE(fails_with(shop.run({"bnech"}), 2, {"did you mean bench?"}));
  EXPECT_EQ(shop.run({"devices"}).out.substr(0, 4), "cpu ");
  const Outcome checked = shop.run(words_of("selftest -device cpu -threads 1"));
  EXPECT_EQ(checked.status, 0) << checked.out;
  EXPECT_TRUE(mentions(checked.out, {"ok    fp32", "ok    half", "cases passed"}));
}

}  // namespace
}  // namespace detector::test
