// The data sets' files as their tools write them, and as people damage them.
#include <filesystem>
#include <random>

#include "base/format.h"
#include "base/joined.h"
#include "base/text.h"
#include "build_config.h"
#include "io/dataset.h"
#include "io/datasets/label_path.h"
#include "support/support.h"

namespace detector::io {
namespace {

using test::error_of;
using test::mentions;

class Datasets : public ::testing::Test {
 protected:
  void SetUp() override {
    if (DETECTOR_YAML + DETECTOR_JSON + DETECTOR_XML < 3) GTEST_SKIP() << "this build lacks YAML, JSON or XML";
    callbacks_.log = [this](Severity /*severity*/, const std::string& line) { log_ += line + "\n"; };
  }

  void picture(const std::string& name) const { folder_.write(name, "P5 20 10 255 " + std::string(200, 'x')); }

  DatasetChoice choice(const std::string& data, const std::string& split = "") const {
    return {folder_.path(data), {}, split, Purpose::score, {}};
  }
  Dataset open(const std::string& data, const std::string& split = "") const {
    return open_dataset(choice(data, split), callbacks_);
  }

  std::string pictures(const Dataset& dataset) const {
    return joined(dataset.pictures, " ", [&](const std::string& path) {
      return std::filesystem::path(path).lexically_normal().lexically_relative(folder_.path()).native();
    });
  }

  // In the pixels of a picture of 20 by 10.
  std::string boxes(Dataset dataset) const {
    std::string text;
    for (const std::vector<Truth>& truths : read_truths(dataset, 0, true, callbacks_)) {
      for (const Truth& t : truths) {
        text += format("%s %.4g %.4g %.4g %.4g%s;", class_names(dataset.classes, {}).at(t.class_id).c_str(),
                       20 * t.box.x, 10 * t.box.y, 20 * t.box.w, 10 * t.box.h,
                       t.crowd       ? " crowd"
                       : t.difficult ? " difficult"
                                     : "");
      }
    }
    return text;
  }

  const test::TempFolder folder_;
  Callbacks callbacks_;
  std::string log_;
};

TEST_F(Datasets, AStrayTextFileAmongVocLabelsIsNamedAsTheCause) {
  picture("a.pgm");
  picture("b.pgm");
  folder_.write("a.txt", "0 .5 .5 1 1");
  folder_.write("b.xml", "<annotation></annotation>");
  read_truths(open("."), 0, true, callbacks_);
  EXPECT_TRUE(mentions(log_, {"b.xml read instead, remove"}));
}

TEST_F(Datasets, YamlPathsAreFoundAsTheirWritersMeanThem) {
  for (const char* name :
       {"datasets/pets/images/val/deep/b.pgm", "datasets/pets/images/val/a.pgm", "datasets/pets/images/train/c.pgm",
        "flow/valid/images/d.pgm", "valid/images/stranger.pgm"}) {
    picture(name);
  }
  folder_.write("datasets/pets/dots.txt", "./images/train/c.pgm\r\n\r\n");
  folder_.write("datasets/pets/cvat.txt", "data/images/val/a.pgm\n");
  folder_.write("datasets/pets/gone.txt", "./images/val/a.pgm\n" + folder_.path("datasets/pets/cam/images/val/a.pgm"));
  folder_.write("datasets/pets/moved.txt", "/home/ann/images/val/a.pgm");
  const std::string val = "datasets/pets/images/val/a.pgm datasets/pets/images/val/deep/b.pgm";
  const struct {
    std::string file, text, pictures, note;
  } cases[] = {
      {"datasets/pets/data.yaml", "val: images/val", val, ""},
      {"datasets/pets/data.yaml", "path: .\nValidation: images\\val\ntest:", val, ""},
      {"project/pets.yml", "path: ../datasets/pets\nval: images/val", val, ""},
      {"project/pets.yml", "path: pets\nval: images/val", val, ""},
      {"project/pets.yml", "path: " + folder_.path("datasets/pets") + "\nval: [images/val, dots.txt]",
       val + " datasets/pets/images/train/c.pgm", ""},
      {"datasets/pets/data.yaml", "path: .\ndefault: cvat.txt", "datasets/pets/images/val/a.pgm", "split default"},
      {"flow/data.yaml", "train: ../train/images\nval: ../valid/images\nroboflow:\n  version: 1",
       "flow/valid/images/d.pgm", ""},
      {"flow/data.yaml", "val: ../valid/images", "flow/valid/images/d.pgm", "exists too"},
      {"project/data.yaml", "val: ../valid/images", "valid/images/stranger.pgm", ""},
      {"datasets/pets/data.yaml", "val: gone.txt", "datasets/pets/images/val/a.pgm datasets/pets/cam/images/val/a.pgm",
       ""},
      {"datasets/pets/data.yaml", "val: moved.txt", "datasets/pets/images/val/a.pgm", "/home/ann/ is left out"},
      {"flow/data.yaml", "val: /content/pets-1/valid/images", "flow/valid/images/d.pgm", "there is no /content"},
      {"datasets/pets/data.yaml", "path: C:\\pets\nval: images/val", val, "correct the paths"}};
  for (const auto& c : cases) {
    log_.clear();
    folder_.write(c.file, "\xEF\xBB\xBFnames: [cat]\r\n" + c.text);
    EXPECT_EQ(pictures(open(c.file)), c.pictures) << c.text;
    EXPECT_TRUE(mentions(log_, {c.note})) << c.text;
  }
}

TEST_F(Datasets, YamlFaultsHaveTheirLines) {
  picture("images/train/a.pgm");
  const struct {
    const char *text, *place, *cause;
  } cases[] = {{"val: images/val\nnames: [a]", ":1: ", "images/val, the pictures of val"},
               {"val: /old/val/images\nnames: [a]", ":1: ", "there is no /old/val/images"},
               {"val: images\nnc: 3\nnames: [a, b]", ":2: ", "nc is 3, but there are 2"},
               {"val: images\nnames:\n  0: a\n  2: b", ":4: ", "class 1 has none"},
               {"val: images\nnames:\n  a: 0", ":3: ", "cannot be \"a\""},
               {"val: images\nnames: a b", ":2: ", "lists no classes"},
               {"val: images\nnames: [[a]]", ":2: ", "no plain name"},
               {"val: images\nnc: 1\nkpt_shape: 17", ":3: ", "kpt_shape"},
               {"val: images/train/a.pgm\nnc: 1", ":1: ", "neither a folder"},
               {"names: [a]", ": ", "no `train` or `val`"},
               {"thresh: 0.5", ": ", "-config"}};
  for (const auto& c : cases) {
    folder_.write("d.yaml", c.text);
    EXPECT_TRUE(mentions(error_of([&] { open("d.yaml"); }), {concat("d.yaml", c.place), c.cause})) << c.text;
  }
}

TEST_F(Datasets, YamlTellsKeypointsFromPolygons) {
  picture("images/val/a.pgm");
  folder_.write("labels/val/a.txt", "1 .5 .5 .2 .4 .1 .1 .9 .9\n");
  folder_.write("data.yaml", "val: images/val\nnames: {0: no, 1: 'b: c'}");
  EXPECT_EQ(boxes(open("data.yaml")), "b: c 10 5 16 8;");
  folder_.write("data.yaml", "val: images/val\nnc: 2\nkpt_shape: [2, 2]");
  for (const char* data : {"data.yaml", ".", "images/val"}) EXPECT_EQ(boxes(open(data)), "1 10 5 4 4;") << data;
}

std::string coco(const std::string& annotations, const std::string& file_name = "a.pgm",
                 const std::string& categories = R"({"id": 5, "name": "cat"})") {
  return concat("{\"annotations\": [\n", annotations, "],\n\"images\": [{\"id\": 1, \"file_name\": \"", file_name,
                "\"}],\n\"categories\": [", categories, "]}");
}

constexpr const char* kCat = R"({"image_id": 1, "category_id": 5, "bbox": [2, 2, 4, 6]})";

TEST_F(Datasets, CocoPicturesAreFoundInEachToolsLayout) {
  const struct {
    const char *root, *file, *file_name, *picture;
  } cases[] = {{"coco", "annotations/instances_val2017.json", "a.pgm", "val2017/a.pgm"},
               {"ultralytics", "annotations/instances_val2017.json", "a.pgm", "images/val2017/a.pgm"},
               {"cvat", "annotations/instances_default.json", "a.pgm", "images/default/a.pgm"},
               {"roboflow", "valid/_annotations.coco.json", "a.pgm", "valid/a.pgm"},
               {"fiftyone", "labels.json", "a.pgm", "data/a.pgm"},
               {"studio", "result.json", R"(images\\a.pgm)", "images/a.pgm"},
               {"server", "result.json", "/data/upload/3/a.pgm", "images/a.pgm"}};
  for (const auto& c : cases) {
    picture(concat(c.root, "/", c.picture));
    picture(concat(c.root, "/train2017/a.pgm"));
    folder_.write(concat(c.root, "/", c.file), coco(kCat, c.file_name));
    for (const std::string& data : {concat(c.root, "/", c.file), std::string(c.root)}) {
      EXPECT_EQ(pictures(open(data)), concat(c.root, "/", c.picture)) << data;
      EXPECT_EQ(boxes(open(data)), "cat 4 5 4 6;") << data;
    }
  }
  folder_.write("far/away/x.json", coco(kCat));
  EXPECT_TRUE(mentions(error_of([&] { open("far/away/x.json"); }), {"\"a.pgm\"", "name the folder"}));
  DatasetChoice with_folder = choice("far/away/x.json");
  with_folder.inputs = {folder_.path("fiftyone/data")};
  EXPECT_EQ(pictures(open_dataset(with_folder, callbacks_)), "fiftyone/data/a.pgm");
}

TEST_F(Datasets, BoxesInOtherUnitsDrawAWarning) {
  picture("a.pgm");
  for (const auto& [bbox, warning] :
       {std::pair{"0.1, 0.2, 0.5, 0.5", "first pixel"}, {"10, 5, 18, 9", "far outside"}, {"10, 5, 10, 5", ""}}) {
    log_.clear();
    folder_.write("x.json", coco(concat(R"({"image_id": 1, "category_id": 5, "bbox": [)", bbox, "]}")));
    open("x.json");
    EXPECT_EQ(log_.empty(), *warning == 0) << bbox << log_;
    EXPECT_TRUE(mentions(log_, {warning}));
  }
}

TEST_F(Datasets, CocoSplitsShareTheirClasses) {
  picture("train/a.pgm");
  picture("valid/a.pgm");
  folder_.write(
      "train/_annotations.coco.json",
      coco(kCat, "a.pgm",
           R"({"id": 0, "name": "pets", "supercategory": "none"}, {"id": 5, "name": "cat", "supercategory": "pets"},
                                       {"id": 2, "name": "dog", "supercategory": "pets"})"));
  folder_.write(
      "valid/_annotations.coco.json",
      coco(
          R"({"image_id": "1", "category_id": 1.0, "bbox": ["2", 2, 4, 6], "iscrowd": 0, "segmentation": [[1, 2]], "x": {"bbox": 1}},
                        {"image_id": 1, "category_id": 1, "bbox": [0, 0, 20, 10], "iscrowd": 1, "segmentation": {"counts": [1]}})",
          "a.pgm", R"({"id": 1, "name": "cat"})"));
  for (const char* data : {"train/_annotations.coco.json", "."}) {
    const TrainingSets sets = open_training_sets(choice(data), callbacks_);
    EXPECT_EQ(sets.train.classes.names, (std::vector<std::string>{"dog", "cat"}));
    EXPECT_EQ(boxes(sets.valid.value_or(Dataset())), "cat 4 5 4 6;cat 10 5 20 10 crowd;");
  }
  EXPECT_FALSE(open_training_sets(choice("valid/_annotations.coco.json"), callbacks_).valid);
}

TEST_F(Datasets, CocoFaultsHaveTheirLineAndEntry) {
  picture("a.pgm");
  const auto second = [](const char* entry) { return coco(concat(kCat, ",\n", entry)); };
  const struct {
    std::string text;
    const char* message;
  } cases[] = {
      {second(R"({"image_id": 2, "category_id": 5, "bbox": [1, 1, 1, 1]})"),
       ":3: annotations[1] has the image_id \"2\""},
      {second(R"({"image_id": 1, "category_id": 6, "bbox": [1, 1, 1, 1]})"),
       ":3: annotations[1] has the category_id \"6\""},
      {second(R"({"image_id": 1, "category_id": 5, "bbox": [1, 1, 1]})"),
       ":3: annotations[1] has a bbox that is not four"},
      {second(R"({"image_id": 1, "category_id": 5, "bbox": [1, 1, null, 1]})"),
       ":3: annotations[1] has a bbox that is not four"},
      {second(R"({"image_id": 1, "category_id": 5, "bbox": [1, 1, -1, 1]})"),
       ":3: annotations[1] has a bbox of negative"},
      {second(R"({"image_id": 1, "category_id": 5, "bbox": [1, 1, 1, 1], "iscrowd": 2})"),
       ":3: annotations[1] has an impossible iscrowd"},
      {second(R"({"image_id": 1, "category_id": 5, "bbox": {"h": 1, "w": 1, "x": 1, "y": 1}})"),
       ":3: annotations[1] has a bbox that is not four"},
      {second(R"({"image_id": 1, "caption": "a cat"})"), ":3: annotations[1] has no bbox"},
      {second(R"({"bbox": [1, 1, 1, NaN]})"), ":3: this is not valid JSON: invalid literal;"},
      {second(R"({"bbox": [1e999]})"), ":3: this is not valid JSON: number overflow;"},
      {second("7"), ":3: annotations[1] is not an object"},
      {coco(kCat, "a.pgm", R"({"id": 5, "name": "a"}, {"id": 5, "name": "b"})"),
       ":4: categories[1] has the id \"5\", as categories[0]"},
      {coco(kCat, ""), ":3: images[0] has no file_name"},
      {coco(kCat).substr(0, 40), ":2: this is not valid JSON"},
      {R"({"images": {"a": {}}})", ":1: `images` is not a list"},
      {R"([{"image_id": 1}])", ": this is not one JSON object"},
      {"{\"info\": " + std::string(100000, '[') + std::string(100000, ']') + "}", ": there is no list of `images`"}};
  for (const auto& c : cases) {
    folder_.write("x.json", c.text);
    EXPECT_TRUE(mentions(error_of([&] { open("x.json"); }), {concat("x.json", c.message)}));
  }
}

std::string voc_box(const std::string& edges = "<xmin>3</xmin><ymin>3</ymin><xmax>7.0</xmax><ymax> 9 </ymax>") {
  return "<bndbox>" + edges + "</bndbox>";
}

TEST_F(Datasets, VocIsReadAsItsToolsWriteIt) {
  for (const char* name : {"JPEGImages/a.pgm", "JPEGImages/b.1.pgm", "SegmentationClass/a.pgm"}) picture(name);
  folder_.write("Annotations/a.xml",
                "\xEF\xBB\xBF\r\n<?xml version=\"1.0\"?>\r\n<Annotation><size><width>0</width></size><object>"
                "<part><name>head</name></part><name> R&amp;D </name>" +
                    voc_box() + "</object></Annotation>");
  folder_.write("Annotations/b.1.XML",
                "<annotation><object><name>Ape</name><difficult>1</difficult>" + voc_box() + "</object></annotation>");
  EXPECT_EQ(pictures(open(".")), "JPEGImages/a.pgm JPEGImages/b.1.pgm");
  EXPECT_EQ(boxes(open(".")), "R&D 4 5 4 6;Ape 4 5 4 6 difficult;");

  folder_.write("ImageSets/Main/test.txt", "a \r\n\r\n");
  folder_.write("ImageSets/Main/trainval.txt", "b.1\nc\n");
  for (const char* data : {".", "Annotations"}) EXPECT_EQ(pictures(open(data)), "JPEGImages/a.pgm");
  EXPECT_EQ(open(".").classes.names, (std::vector<std::string>{"Ape", "R&D"})) << "other splits' classes count";
  EXPECT_TRUE(mentions(error_of([&] { open(".", "train"); }), {"trainval.txt:2: ", "\"c\""}));

  for (const char* name : {"labels/a.txt", "labels/b.1.txt"}) folder_.write(name, "0 .5 .5 1 1");
  folder_.write("pets.names", "r&d\nape\n");
  EXPECT_EQ(boxes(open(".")), "r&d 10 5 20 10;r&d 10 5 20 10;");
  EXPECT_TRUE(mentions(log_, {"are read instead of", "a.xml"}));
  EXPECT_EQ(boxes(open("Annotations")), "r&d 4 5 4 6;");
}

TEST_F(Datasets, VocThatHasAnEdgeAtZeroCountsFromZero) {
  picture("a.pgm");
  folder_.write("a.xml", "<annotation><object><name>a</name>" +
                             voc_box("<xmin>0</xmin><ymin>2</ymin><xmax>4</xmax><ymax>8</ymax>") +
                             "</object></annotation>");
  EXPECT_EQ(boxes(open(".")), "a 2 5 4 6;");
}

TEST_F(Datasets, VocFaultsHaveTheirLines) {
  picture("set/a.pgm");
  const auto object = [](const std::string& inside) {
    return "<annotation>\n<object>\n" + inside + "</object></annotation>";
  };
  std::string deep;
  for (int level = 0; level < 1000; ++level) deep += "<a>";
  const struct {
    std::string text;
    const char* message;
  } cases[] = {{object(voc_box()), ":2: this <object> has no <name>"},
               {object("<name>cat</name>"), ":2: this <object> has no <bndbox>"},
               {object("<name>cat</name>" + voc_box("<xmin>1,5</xmin>")), ":3: <xmin> cannot be \"1,5\""},
               {object("<name>cat</name>" + voc_box("<xmin>9</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax>")),
                ":3: this box ends before"},
               {object("<name>cat</name><difficult>maybe</difficult>" + voc_box()), ":3: <difficult> cannot be"},
               {object("<name>dog</name>" + voc_box()), ":3: the class \"dog\" is not among those of"},
               {"\n" + object("<name>R&D</name>"), ":4: this is not valid XML"},
               {"", ":1: this is not valid XML"},
               {"<annotations/>", ":1: the file holds \"annotations\""},
               {"<!DOCTYPE a [<!ENTITY b \"c\">]><annotation/>", ":1: the file declares an entity"},
               {deep, ":1: the nesting is deeper"}};
  const DatasetChoice named = {folder_.write("c.names", "cat"), {folder_.path("set")}, "", Purpose::score, {}};
  for (const auto& c : cases) {
    folder_.write("set/a.xml", c.text);
    EXPECT_TRUE(mentions(error_of([&] { open_dataset(named, callbacks_); }), {concat("a.xml", c.message)}));
  }
}

TEST_F(Datasets, AFoldersSplitsAreItsSubfolders) {
  for (const char* name :
       {"z.pgm", "night/y.pgm", "Valid/images/v.pgm", "test/val/t.pgm", ".cache/h.pgm", "trained/chart.pgm"})
    picture(name);
  for (const char* name : {"trained/history.csv", "trained/model.cfg", "night/history.csv"}) folder_.write(name, "");
  folder_.write("z.txt", "0 .5 .5 1 1");
  std::filesystem::create_directory_symlink(folder_.path(), folder_.path("night/loop"));
  const TrainingSets sets = open_training_sets(choice("."), callbacks_);
  EXPECT_EQ(pictures(sets.train), "z.pgm night/y.pgm");
  EXPECT_EQ(pictures(sets.valid.value_or(Dataset())), "Valid/images/v.pgm");
  EXPECT_EQ(pictures(open(".")), "z.pgm") << "a folder of labelled pictures stands for those in it";
  EXPECT_EQ(pictures(open(".", "night")), "night/y.pgm");
  EXPECT_EQ(pictures(open(".", "testing")), "test/val/t.pgm");
  EXPECT_TRUE(mentions(error_of([&] { open(".", "val2017"); }), {"no split \"val2017\"", "night"}));
}

TEST_F(Datasets, NoPictureIsInTwoSplitsUnlessOneIsALink) {
  for (const char* name : {"train/a", "holdout/b", "extra/c", "test/d"}) {
    picture(concat(name, ".pgm"));
    folder_.write(concat(name, ".txt"), "0 .5 .5 1 1");
  }
  EXPECT_EQ(pictures(open(".", "train")), "train/a.pgm");
  DatasetChoice held_out = choice(".");
  held_out.valid_split = "Holdout";
  EXPECT_EQ(pictures(open_training_sets(held_out, callbacks_).train), "extra/c.pgm train/a.pgm");
  std::filesystem::create_directory_symlink("test", folder_.path("valid"));
  EXPECT_EQ(pictures(open(".", "val")), "valid/d.pgm");
  std::filesystem::create_directory_symlink("holdout", folder_.path("val"));
  EXPECT_EQ(pictures(open_training_sets(choice("."), callbacks_).train), "extra/c.pgm train/a.pgm");
}

TEST_F(Datasets, AFolderIsItsDataYaml) {
  for (const char* name : {"images/train/a.pgm", "images/holdout/b.pgm", "runs/val/chart.pgm"}) picture(name);
  folder_.write("data.yaml", "train: images/train\nval: images/holdout\nnames: [a]");
  EXPECT_EQ(pictures(open(".")), "images/holdout/b.pgm");
  for (const std::string val : {"images/train", "gone"}) {
    folder_.write("data.yaml", "train: images/train\nnames: [a]\nval: " + val);
    const TrainingSets sets = open_training_sets(choice("."), callbacks_);
    EXPECT_EQ(pictures(sets.train), "images/train/a.pgm");
    EXPECT_FALSE(sets.valid) << val;
  }
  EXPECT_TRUE(mentions(log_, {"the pictures of val are missing"}));
  folder_.write("data.yaml", "train: images/trian\nval: images/holdout\nnames: [a]");
  EXPECT_TRUE(
      mentions(error_of([&] { open_training_sets(choice("."), callbacks_); }), {"data.yaml:1: ", "images/trian"}));
}

TEST_F(Datasets, CvatsExportsHaveTheirSplitsAndClasses) {
  for (const char* name :
       {"yolo/obj_train_data/a.pgm", "yolo/obj_val_data/b.pgm", "kit/VOC/JPEGImages/c.pgm", "kit/VOC/JPEGImages/d.pgm"})
    picture(name);
  folder_.write("yolo/obj_val_data/b.txt", "0 .5 .5 1 1");
  folder_.write("yolo/obj.data", "val = data/val.txt");
  folder_.write("yolo/val.txt", "data/obj_val_data/b.pgm");
  for (const char* data : {"yolo", "yolo/obj.data"}) EXPECT_EQ(pictures(open(data)), "yolo/obj_val_data/b.pgm");

  folder_.write("kit/VOC/Annotations/c.xml",
                "<annotation><object><name>cat</name>" + voc_box() + "</object></annotation>");
  folder_.write("kit/VOC/labelmap.txt",
                "# label:color_rgb:parts:actions\nbackground:0,0,0::\ndog:1,2,3::\ncat:4,5,6::\n");
  folder_.write("kit/VOC/ImageSets/Main/val.txt", "c");
  folder_.write("kit/VOC/ImageSets/Main/cat_val.txt", "c  1");
  EXPECT_EQ(pictures(open("kit")), "kit/VOC/JPEGImages/c.pgm");
  EXPECT_EQ(open("kit").classes.names, (std::vector<std::string>{"dog", "cat"}));
  EXPECT_TRUE(mentions(error_of([&] { open("kit", "cat_val"); }), {"no split"}));
}

TEST_F(Datasets, NoPictureStandsInForAnotherOfItsName) {
  for (const std::string split : {"train", "val"}) {
    picture(split + "_imgs/a.pgm");
    folder_.write(split + ".json", coco(kCat));
  }
  DatasetChoice other = choice("train.json", "val");
  other.inputs = {folder_.path("train_imgs/")};
  EXPECT_EQ(pictures(open_dataset(other, callbacks_)), "val_imgs/a.pgm");
  std::filesystem::remove_all(folder_.path("val_imgs"));
  picture("images/a.pgm");
  EXPECT_TRUE(mentions(error_of([&] { open_dataset(other, callbacks_); }), {"val.json", "not found"}));
  picture("train_imgs/b.pgm");
  folder_.write("val.json", coco(kCat, "b.pgm"));
  EXPECT_EQ(pictures(open_dataset(other, callbacks_)), "train_imgs/b.pgm");

  folder_.write("train_imgs/x.json",
                R"({"images": [{"id": 1, "file_name": "a.pgm"}, {"id": 2, "file_name": "gone/a.pgm"}],
                                         "categories": [{"id": 1, "name": "a"}]})");
  EXPECT_EQ(pictures(open("train_imgs/x.json")), "train_imgs/a.pgm train_imgs/gone/a.pgm");
}

TEST_F(Datasets, RandomBoxesAreTheSameInEveryFormat) {
  std::mt19937 random(17);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  std::string images;
  std::string annotations;
  for (int id = 0; id < 30; ++id) {
    const int width = 50 + below(4000);
    const int height = 50 + below(4000);
    std::string text;
    std::string xml = concat("<annotation><size><width>", width, "</width><height>", height, "</height></size>");
    images += format(R"(%s{"id": %d, "file_name": "%02d.pgm", "width": %d, "height": %d})", id == 0 ? "" : ",", id, id,
                     width, height);
    for (int left = below(6); left > 0; --left) {
      const int x = below(width - 1), y = below(height - 1), w = 1 + below(width - x), h = 1 + below(height - y),
                kind = below(3);
      text += format("%d %.9f %.9f %.9f %.9f\n", kind, (x + w / 2.0) / width, (y + h / 2.0) / height, 1.0 * w / width,
                     1.0 * h / height);
      xml += concat("<object><name>c", kind, "</name>",
                    voc_box(format("<xmin>%d</xmin><ymin>%d</ymin><xmax>%d</xmax><ymax>%d</ymax>", x + 1, y + 1,
                                   x + w + 1, y + h + 1)),
                    "</object>");
      annotations += format(R"(%s{"image_id": %d, "category_id": %d, "bbox": [%d, %d, %d, %d]})",
                            annotations.empty() ? "" : ",", id, 10 * kind, x, y, w, h);
    }
    for (const char* set : {"text", "voc", "coco"}) picture(format("%s/%02d.pgm", set, id));
    folder_.write(format("text/%02d.txt", id), text);
    folder_.write(format("voc/%02d.xml", id), xml + "</annotation>");
  }
  folder_.write(
      "coco/x.json",
      concat(R"({"images": [)", images, R"(], "annotations": [)", annotations,
             R"(], "categories": [{"id": 20, "name": "c2"}, {"id": 0, "name": "c0"}, {"id": 10, "name": "c1"}]})"));
  const auto expected = read_truths(open("text"), 3, true, callbacks_);
  for (const char* set : {"voc", "coco"}) {
    const auto truths = read_truths(open(set), 3, true, callbacks_);
    ASSERT_EQ(truths.size(), 30);
    for (std::size_t at = 0; at < truths.size(); ++at) {
      ASSERT_EQ(truths[at].size(), expected[at].size());
      for (std::size_t object = 0; object < truths[at].size(); ++object) {
        EXPECT_EQ(truths[at][object].class_id, expected[at][object].class_id);
        for (const auto part : {&Box::x, &Box::y, &Box::w, &Box::h})
          EXPECT_NEAR(truths[at][object].box.*part, expected[at][object].box.*part, 1e-6);
      }
    }
  }
}

TEST(LabelFile, IsNewWhereTheOthersAre) {
  const test::TempFolder folder;
  EXPECT_EQ(label_file(folder.path("train/images/a.b.jpg")), folder.path("train/images/a.b.txt"));
  folder.write("train/labels/other.txt", "");
  EXPECT_EQ(label_file(folder.path("train/images/a.b.jpg")), folder.path("train/labels/a.b.txt"));
  EXPECT_EQ(label_file(folder.path("train/images/a.b.jpg")), label_file(folder.path("train/./images/a.b.png")));
  std::filesystem::create_directories(folder.path("train/images"));
  std::filesystem::create_directory_symlink("train/images", folder.path("link"));
  EXPECT_EQ(label_file(folder.path("link/c.jpg")), std::filesystem::canonical(folder.path("train/labels")) / "c.txt");
  const std::string existing = folder.write("train/labels/d.TXT", "");
  EXPECT_EQ(label_file(folder.path("train/images/d.jpg")), existing);
}

}  // namespace
}  // namespace detector::io
