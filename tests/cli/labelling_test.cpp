// -save_labels and -export_labels. tests/checks/check_labelling.sh gives the exports to programs that others wrote.
#include <filesystem>

#include "base/text.h"
#include "cli/workshop.h"

namespace detector::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPeoples = "0 0.5 0.5 0.1 0.1\r\n";
constexpr const char* kBoth = "1 0.2500 0.7500 0.5000 0.5000\n0 0.7500 0.2500 0.5000 0.5000\n";
constexpr const char* kAnnotations = "set/annotations/instances_default.json";

TEST(SaveLabels, KeepsAsideWhatDiffersAndNeverLosesABackup) {
  const Workshop shop;
  shop.write("a.txt", kPeoples);
  const Outcome first = shop.run_model("test", "a.ppm -save_labels");
  EXPECT_EQ(first.status, 0);
  EXPECT_TRUE(mentions(first.err, {"warning: a.txt", "kept as a.txt.old"}));
  EXPECT_EQ(shop.read("a.txt"), kBoth);
  EXPECT_EQ(count_of("kept as", shop.run_model("test", "a.ppm -save_labels").err), 0U) << "nothing differs";
  for (const char* threshold : {"0.99", "0.5", "0.99", "0.5"}) {
    EXPECT_EQ(shop.run_model("test", concat("a.ppm -save_labels -thresh ", threshold)).status, 0);
  }
  EXPECT_EQ(shop.read("a.txt.old"), kPeoples);
  EXPECT_EQ(shop.read("a.txt.old-2"), kBoth);
  EXPECT_EQ(shop.read("a.txt.old-3"), "") << "an empty file says that there are no objects";
  EXPECT_FALSE(shop.has("a.txt.old-4"));
}

TEST(SaveLabels, SumsUpManyBackups) {
  const Workshop shop;
  for (int i = 0; i < 15; ++i) {
    shop.write(concat("in/", i, ".ppm"), shop.read("a.ppm"));
    shop.write(concat("in/", i, ".txt"), kPeoples);
  }
  const Outcome outcome = shop.run_model("test", "in -save_labels");
  EXPECT_EQ(count_of("kept as", outcome.err), 10U);
  EXPECT_TRUE(mentions(outcome.err, {"in all, 15 files"}));
  EXPECT_EQ(shop.list("in").size(), 45U);
}

TEST(SaveLabels, WritesWhereTheLabelsAre) {
  const Workshop shop;
  for (const char* name : {"train/images/a.ppm", "train/images/new.ppm"}) shop.write(name, shop.read("a.ppm"));
  shop.write("train/labels/a.txt", kPeoples);
  EXPECT_EQ(shop.run_model("test", "train/images -save_labels").status, 0);
  EXPECT_EQ(shop.list("train/images"), (Words{"a.ppm", "new.ppm"}));
  EXPECT_EQ(shop.list("train/labels"), (Words{"a.txt", "a.txt.old", "new.txt"}));
  EXPECT_EQ(shop.read("train/labels/a.txt.old"), kPeoples);
}

TEST(SaveLabels, WarnsOnceThatItMayHideVocLabels) {
  const Workshop shop;
  shop.write("b.ppm", shop.read("a.ppm"));
  for (const char* name : {"a.xml", "b.xml"}) shop.write(name, "<annotation/>");
  const std::string err = shop.run_model("test", "a.ppm b.ppm -save_labels").err;
  EXPECT_TRUE(mentions(err, {"warning: a.txt", "instead of a.xml"}));
  EXPECT_EQ(count_of(".xml", err), 1U);
}

TEST(SaveLabels, ClipsUnlessAskedNotTo) {
  const Workshop shop;
  std::string cfg = shop.read("m.cfg");
  shop.write("m.cfg", cfg.replace(cfg.find("32,32"), 5, "48,48"));
  shop.write("a.ppm", quarters(".r.."));
  EXPECT_EQ(shop.run_model("test", "a.ppm -save_labels").status, 0);
  EXPECT_EQ(shop.read("a.txt"), "0 0.6875 0.3125 0.6250 0.6250\n");
  EXPECT_EQ(shop.run_model("test", "a.ppm -save_labels -dont_clip").status, 0);
  EXPECT_EQ(shop.read("a.txt"), "0 0.7500 0.2500 0.7500 0.7500\n");
}

TEST(ExportLabels, WritesADataSetAndTouchesNothingElse) {
  const Workshop shop;
  shop.write("a.txt", kPeoples);
  shop.write("in/a.ppm", quarters("...."));
  shop.write("bad.jpg", "no picture");
  EXPECT_TRUE(
      fails_with(shop.run_model("test m.names", "a.ppm bad.jpg in -export_labels yolo -out_dir set"), 1, {"bad.jpg"}));
  EXPECT_EQ(shop.list("set"), (Words{"README.md", "data.yaml", "train"}));
  EXPECT_EQ(shop.list("set/train/images"), (Words{"a-2.png", "a.png"}));
  EXPECT_EQ(shop.read("set/train/labels/a.txt"),
            "1 0.250000 0.750000 0.500000 0.500000\n0 0.750000 0.250000 0.500000 0.500000\n");
  EXPECT_EQ(shop.read("set/train/labels/a-2.txt"), "");
  EXPECT_TRUE(mentions(shop.read("set/data.yaml"), {"# This data set is model-labelled", "m.weights"}));
  EXPECT_EQ(shop.read("a.txt"), kPeoples);
  EXPECT_EQ(shop.list("in"), Words{"a.ppm"});
  EXPECT_FALSE(shop.has("predictions.jpg"));
}

TEST(ExportLabels, RefusesWhatCannotBeMeant) {
  const Workshop shop;
  const std::pair<std::string, std::string> cases[] = {{"-export_labels yolo", "-out_dir"},
                                                       {"-export_labels voc -out_dir set", "yolo or coco"},
                                                       {"-export_labels coco -out_dir set -blur all", "-blur"},
                                                       {"-export_labels coco -out_dir set -dont_clip", "-save_labels"}};
  for (const auto& [flags, hint] : cases) EXPECT_TRUE(fails_with(shop.run_model("test", "a.ppm " + flags), 2, {hint}));
  EXPECT_TRUE(fails_with(shop.run_model("test", "gone.jpg -export_labels coco -out_dir set"), 1, {"gone.jpg"}));
  EXPECT_EQ(shop.list("set"), Words{}) << "so that the next try may use the folder";
}

TEST(ExportLabels, NeverReplacesCorrectedLabels) {
  for (const auto& [format, labels] : {std::pair("yolo", "set/train/labels/a.txt"), {"coco", kAnnotations}}) {
    const Workshop shop;
    shop.write("b.ppm", quarters("r..."));
    const std::string flags = concat(" -out_dir set -export_labels ", format);
    ASSERT_EQ(shop.run_model("test", "a.ppm -out r.csv -resume" + flags).status, 0);
    EXPECT_EQ(count_of("warning", shop.run_model("test", "a.ppm -out r.csv -resume" + flags).err), 0U);
    shop.write(labels, "corrected");
    for (const char* rest : {"a.ppm", "a.ppm b.ppm -out r.csv", "a.ppm -out other.csv -resume"}) {
      EXPECT_TRUE(fails_with(shop.run_model("test", rest + flags), 1, {"corrected", "a new -out_dir"})) << rest;
    }
    EXPECT_EQ(shop.run_model("test", "a.ppm b.ppm -out r.csv -resume" + flags).status, 0);
    EXPECT_EQ(shop.read(labels), "corrected");
    EXPECT_TRUE(shop.has("set/train/labels/b.txt") || mentions(shop.read(concat(labels, ".new")), {"a.png", "b.png"}));
  }
}

TEST(ExportLabels, ResumesToTheSameDataSet) {
  const Workshop shop;
  shop.write("in/a.ppm", quarters("r..b"));
  ASSERT_EQ(shop.run_model("test", "a.ppm in -export_labels coco -out_dir whole").status, 0);
  Conditions stopped = {"a.ppm\n"};
  stopped.interrupt_at_output = "%\nEnter Image Path: ";
  const std::string flags = "-export_labels coco -out_dir set -out r.csv";
  EXPECT_TRUE(mentions(shop.run_model("test", flags, stopped).err, {"unfinished", "-resume"}));
  EXPECT_EQ(shop.list("set"), Words{"images"});
  EXPECT_TRUE(fails_with(shop.run_model("test", "a.ppm -export_labels yolo -out_dir set -out r.csv -resume"), 1,
                         {"-export_labels coco"}));

  // As if a killed run had left it, for an input that is no longer named.
  shop.write("set/images/a-2.png", "another");
  EXPECT_TRUE(fails_with(shop.run_model("test", "a.ppm in -resume " + flags), 1, {"a-2.png", "another picture"}));
  fs::remove(shop.path("set/images/a-2.png"));
  fs::remove(shop.path(kAnnotations));
  const Outcome outcome = shop.run_model("test", "a.ppm in -resume " + flags);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(count_of("Predicted", outcome.out), 0U);
  EXPECT_EQ(shop.read(kAnnotations), shop.read("whole/annotations/instances_default.json"));
}

}  // namespace
}  // namespace detector::test
