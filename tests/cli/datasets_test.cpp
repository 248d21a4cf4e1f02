// The commands that take a data set, on the same labels in each format.
#include "base/text.h"
#include "build_config.h"
#include "cli/workshop.h"

namespace detector::test {
namespace {

std::string voc_object(const char* name, int left, int top, int right, int bottom, int difficult = 0) {
  return concat("<object><name>", name, "</name><difficult>", difficult, "</difficult><bndbox><xmin>", left + 1,
                "</xmin><ymin>", top + 1, "</ymin><xmax>", right + 1, "</xmax><ymax>", bottom + 1,
                "</ymax></bndbox></object>");
}

std::string voc_file(const std::string& objects) {
  return "<annotation><size><width>64</width><height>64</height></size>" + objects + "</annotation>";
}

std::string coco_file(const std::string& more_annotations = "") {
  return R"({"images": [{"id": 900, "file_name": "a.ppm", "width": 64, "height": 64},
                        {"id": "second", "file_name": "b.ppm", "width": 64, "height": 64}],
             "categories": [{"id": 31, "name": "blue"}, {"id": 4, "name": "red"}],
             "annotations": [{"image_id": 900, "category_id": 4, "bbox": [32, 0, 32, 32]},
                             {"image_id": 900, "category_id": 31, "bbox": [0, 32, 32, 32]},
                             {"image_id": "second", "category_id": 4, "bbox": [0, 0, 32, 24]},
                             {"image_id": "second", "category_id": 31, "bbox": [44, 12, 8, 8]})" +
         more_annotations + "]}";
}

// In the split `val`, both red objects and one of the two blue ones are found, and one red box is false.
class FourFormats : public Workshop {
 public:
  FourFormats() {
    for (const char* folder : {"yolo/images/val", "coco/val2017", "voc/JPEGImages"}) {
      write(concat(folder, "/a.ppm"), quarters(".rb."));
      write(concat(folder, "/b.ppm"), quarters("r..r"));
    }
    write("yolo/labels/val/a.txt", "0 .75 .25 .5 .5\n1 .25 .75 .5 .5\n");
    write("yolo/labels/val/b.txt", "0 0 0 .5 0 .5 .375 .1 .2\n1 .75 .25 .125 .125 99.5\n");
    write("yolo/data.yaml", "val: images/val\ntrain: images/train\nnames: [red, blue]\n");
    write("yolo/val.txt", "images/val/a.ppm\nimages/val/b.ppm\n");
    write("yolo/train.txt", "images/train/c.ppm\n");
    write("yolo/m.data", "names=m.names\nvalid=val.txt\ntrain=train.txt\n");
    write("coco/annotations/instances_val2017.json", coco_file());
    write("voc/Annotations/a.xml", voc_file(voc_object("red", 32, 0, 64, 32) + voc_object("blue", 0, 32, 32, 64)));
    write("voc/Annotations/b.xml", voc_file(kSecondsObjects));
    write("voc/ImageSets/Main/val.txt", "a\nb\n");

    for (const char* folder : {"yolo/images/train", "coco/train2017", "voc/JPEGImages"})
      write(concat(folder, "/c.ppm"), quarters("r..."));
    write("yolo/labels/train/c.txt", "0 .25 .25 .5 .5\n");
    write(
        "coco/annotations/instances_train2017.json",
        R"({"images": [{"id": 1, "file_name": "c.ppm"}], "categories": [{"id": 4, "name": "red"}, {"id": 31, "name": "blue"}],
              "annotations": [{"image_id": 1, "category_id": 4, "bbox": [0, 0, 32, 32]}]})");
    write("voc/Annotations/c.xml", voc_file(voc_object("red", 0, 0, 32, 32)));
    write("voc/ImageSets/Main/train.txt", "c\n");
  }

  static inline const std::string kSecondsObjects =
      voc_object("red", 0, 0, 32, 24) + voc_object("blue", 44, 12, 52, 20);
};

constexpr const char* kCoco = "coco/annotations/instances_val2017.json";
const Words kDatasets = {
    "yolo/m.data", "m.names yolo/data.yaml", "m.names yolo", concat("m.names ", kCoco), "m.names coco", "m.names voc"};

class Datasets : public ::testing::Test {
 protected:
  void SetUp() override {
    if (DETECTOR_YAML + DETECTOR_JSON + DETECTOR_XML < 3) GTEST_SKIP() << "this build lacks YAML, JSON or XML";
  }

  Outcome run(const std::string& command, const std::string& rest) const {
    return shop_.run(words_of(concat(command, " m.cfg m.weights -device cpu -threads 1 ", rest)));
  }

  const FourFormats shop_;
};

TEST_F(Datasets, GiveOneReportInEveryFormat) {
  const std::string report = run("map", "yolo/m.data -coco").out;
  EXPECT_TRUE(mentions(report, {"unique_truth_count = 4", "= 0.750000, or 75.00 %"}));
  for (const std::string& data : kDatasets) {
    const Outcome outcome = run("map", data + " -coco");
    EXPECT_EQ(outcome.out, report) << data << outcome.err;
    const Outcome train = run("map", data + " -split train");
    EXPECT_TRUE(
        mentions(train.out + train.err, {"unique_truth_count = 1", "or 50.00 %", "the mean of the others is 1.000000"}))
        << data;
    EXPECT_TRUE(fails_with(run("map", data + " -split night"), 1, {"no split \"night\"", "train"})) << data;
  }
}

TEST_F(Datasets, ServeRecallAnchorsAndValid) {
  for (const std::string& data : kDatasets) {
    EXPECT_TRUE(mentions(run("recall", data).err, {"    1     3     4\t"})) << data;
    const std::string anchors = "calc_anchors " + data + " -width 64 -height 64 -num_of_clusters 1";
    const std::string train = data.find(kCoco) == std::string::npos ? "" : " -split train";  // A file is one split.
    EXPECT_TRUE(mentions(shop_.run(words_of(anchors + train)).out, {"counters_per_class = 1, 0", "anchors =  32, 32"}))
        << data;
    EXPECT_TRUE(mentions(shop_.run(words_of(anchors + " -split valid")).out, {"counters_per_class = 2, 2"})) << data;
  }
  for (const char* data : {"yolo/m.data", "m.names yolo/data.yaml", "m.names voc"}) {
    EXPECT_EQ(run("valid", concat(data, " -split train")).status, 0);
    EXPECT_EQ(shop_.read("results/comp4_det_test_red.txt"), "c 0.880797 1.000000 1.000000 33.000000 33.000000\n")
        << data;
    shop_.write("results/comp4_det_test_red.txt", "");
  }
}

TEST_F(Datasets, ValidKeepsTheIdsOfACocoFile) {
  EXPECT_EQ(run("valid", "m.names coco").status, 0);
  EXPECT_TRUE(mentions(shop_.read("results/coco_results.json"),
                       {R"({"image_id":900, "category_id":31, "bbox":[0.000000, 32.000000,)",
                        R"({"image_id":"second", "category_id":4,)"}));
  EXPECT_TRUE(
      fails_with(run("valid", concat("m.names ", kCoco, " -out ../", kCoco)), 1, {"instances_val2017.json", "input"}));
}

TEST_F(Datasets, AreNotHiddenOrReplacedInSilence) {
  EXPECT_TRUE(fails_with(run("test", concat("coco/val2017 -out ", kCoco)), 1, {"replace a data set's labels"}));
  EXPECT_TRUE(fails_with(run("map", "coco/val2017"), 1, {"instances_val2017.json, name that file"}));
  EXPECT_TRUE(
      mentions(run("test", "coco/val2017 -save_labels").err, {"warning: ", "instead of", "instances_val2017.json"}));
  EXPECT_TRUE(mentions(run("map", "m.names coco").err, {"are read instead of", "instances_val2017.json"}));
  shop_.write("yolo/notes.json", R"({"categories": [{"id": 0, "name": "red"}], "info": {}})");
  shop_.write("yolo/images/d.ppm", quarters("r..."));
  EXPECT_EQ(count_of("notes.json", run("test", "yolo/images/d.ppm -save_labels").err), 0);
  EXPECT_TRUE(mentions(run("valid", "m.names voc").err, {"Using all 3 pictures of voc"}));
  EXPECT_TRUE(fails_with(run("map", "m.names cocoa"), 1, {"cocoa: there is no such file or folder"}));
}

TEST_F(Datasets, TakeNoNamesFromTheYamlOfOtherPictures) {
  shop_.write("yolo/data.yaml", "val: images/train\nnames: [blue, red]\n");
  for (const char* names : {"", "m.names", "yolo/m.data"}) {
    EXPECT_TRUE(mentions(run("map", concat(names, " yolo/images/val")).out, {"or 75.00 %"})) << names;
  }
}

TEST_F(Datasets, WarnOfHiddenXmlWhicheverPictureHasIt) {
  shop_.write("voc/JPEGImages/0.ppm", quarters("r..."));
  EXPECT_TRUE(mentions(run("test", "voc/JPEGImages -save_labels").err, {"warning: ", "instead of", "a.xml"}));
  EXPECT_TRUE(mentions(run("map", "m.names voc").err, {"are read instead of", "a.xml"}));
}

TEST_F(Datasets, MatchClassesByName) {
  shop_.write("yolo/data.yaml", "val: images/val\nnames:\n  1: Red\n  0: Blue\n");
  shop_.write("yolo/labels/val/a.txt", "1 .75 .25 .5 .5\n0 .25 .75 .5 .5\n");
  EXPECT_TRUE(mentions(run("map", "m.names yolo/data.yaml yolo/images/val/a.ppm").out,
                       {"class_id = 1, name = Red", "or 100.00 %"}));
  shop_.write("yolo/labels/val/b.txt", "");
  for (const char* folder : {"yolo", "yolo/images/val"}) {
    EXPECT_TRUE(mentions(run("map", concat("m.names ", folder)).out, {"name = Red, ap = 100.00%"})) << folder;
  }
  shop_.write("swapped.names", "blue\nred\n");
  EXPECT_EQ(run("map", "swapped.names coco").out, run("map", concat("swapped.names ", kCoco)).out);
  const Outcome nameless = run("map", kCoco);
  EXPECT_TRUE(mentions(nameless.out + nameless.err, {"name = blue, ap = 50.00%", "by position"}));
}

TEST_F(Datasets, CountNoBoxOnACrowdOrADifficultObject) {
  shop_.write("voc/Annotations/b.xml", voc_file(FourFormats::kSecondsObjects + voc_object("red", 32, 32, 64, 64, 1)));
  EXPECT_TRUE(mentions(run("map", "m.names voc").out, {"detections_count = 3, unique_truth_count = 4"}));
  // The false red box covers a quarter of the crowd, which is too little for an IoU.
  shop_.write(kCoco, coco_file(R"(, {"image_id": "second", "category_id": 4, "bbox": [0, 0, 64, 64], "iscrowd": 1})"));
  EXPECT_TRUE(mentions(run("map", concat("m.names ", kCoco)).out,
                       {"detections_count = 3, unique_truth_count = 4", "TP = 3, FP = 0, FN = 1"}));
}

TEST(Labels, AreFoundBesideAnImagesFolder) {
  for (const auto& [pictures, labels] :
       {std::pair{"images/val", "labels/val"}, {"test/images", "test/labels"}, {"Images", "labels"}}) {
    const Workshop shop;
    shop.write(concat(pictures, "/a.ppm"), quarters(".rb."));
    shop.write(concat(labels, "/a.txt"), "0 .75 .25 .5 .5\n1 .25 .75 .5 .5\n");
    EXPECT_TRUE(mentions(shop.run_model("map m.names", pictures).out, {"or 100.00 %"})) << pictures;
    shop.write(concat(pictures, "/a.txt"), "0 .75 .25 .5 .5\n");
    EXPECT_TRUE(mentions(shop.run_model("map m.names", pictures).err, {"a.txt: this label file hides", labels}));
  }
}

TEST(Labels, ThatAreBadFromTheFirstLineGiveTheCauseAlone) {
  const Workshop shop;
  for (const std::string name : {"set/1", "set/2"}) {
    shop.write(name + ".ppm", quarters(".rb."));
    shop.write(name + ".txt", "0 0,75 0,25 0,5 0,5\n");
  }
  const Outcome outcome = shop.run_model("map m.names", "set");
  EXPECT_TRUE(fails_with(outcome, 1, {"set/1.txt:1: ", "decimal points"}));
  EXPECT_EQ(count_of(".txt", outcome.err), 1) << outcome.err;
  shop.write("set/2.txt", "0 .75 .25 .5 .5\n");
  const Outcome mixed = shop.run_model("map m.names", "set");
  EXPECT_EQ(mixed.status, 0);
  EXPECT_EQ(count_of("warning: set/1.txt:1: ", mixed.err), 1) << mixed.err;
}

TEST(Advice, NamesOnlyWhatTheCommandTakes) {
  const Workshop shop;
  const struct {
    const char* line;
    const char* advice;
  } cases[] = {{"test a.ppm -conf 0.5", "did you mean -thresh?"},
               {"-imgsz 320 devices", "detector devices --help lists its flags"},
               {"test a.ppm -mask", "did you mean -task?"},
               {"test a.ppm -cocco", "detector test --help lists its flags"},
               {"map m.data -cocco", "did you mean -coco?"},
               {"predict a.ppm", "test for pictures, or demo for video"},
               {"val data.yaml", "use map"},
               {"detect predict model=y.onnx", "leave out model="}};
  for (const auto& c : cases) EXPECT_TRUE(fails_with(shop.run(words_of(c.line)), 2, {c.advice})) << c.line;
}

}  // namespace
}  // namespace detector::test
