// Text, numbers, and the small files: .names, .data, image lists and labels.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "base/random.h"
#include "base/text.h"
#include "darknet/data_file.h"
#include "darknet/fixtures.h"
#include "darknet/labels.h"
#include "darknet/names.h"
#include "darknet/numbers.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"

namespace detector::darknet {
namespace {

using namespace std::string_literals;
using test::error_of;
using test::mentions;
using test::TempFolder;
using Strings = std::vector<std::string>;

TEST(Text, EveryWayOfSavingGivesTheSameText) {
  const struct {
    const char* why;
    std::string bytes;
  } cases[] = {{"clean", "a\né\n🐕"},
               {"Windows", "a\r\né\r\n🐕"},
               {"classic Mac OS", "a\ré\r🐕"},
               {"converted to CRLF twice", "a\r\r\né\r\r\n🐕"},
               {"Notepad's UTF-8",
                "\xEF\xBB\xBF"
                "a\né\n🐕"},
               {"two such files joined by copy",
                "\xEF\xBB\xBF"
                "a\n\xEF\xBB\xBFé\n🐕\x1A"},
               {"Notepad's Unicode",
                "\xFF\xFE"
                "a\0\r\0\n\0\xE9\0\r\0\n\0\x3D\xD8\x15\xDC"s},
               {"big-endian", "\xFE\xFF\0a\0\n\0\xE9\0\n\xD8\x3D\xDC\x15"s},
               {"UTF-16 without a mark", "a\0\n\0\xE9\0\n\0\x3D\xD8\x15\xDC"s},
               {"UTF-32", "\xFF\xFE\0\0a\0\0\0\n\0\0\0\xE9\0\0\0\n\0\0\0\x15\xF4\x01\0"s}};
  for (const auto& c : cases) EXPECT_EQ(decode_text(c.bytes, "f"), "a\né\n🐕") << c.why;
  EXPECT_EQ(decode_text("\xFF\xFE\x3D\xD8"
                        "a\0"s,
                        "f"),
            "\uFFFDa")
      << "half a surrogate pair";
}

TEST(Text, OtherThingsAreNamed) {
  const std::pair<std::string, const char*> cases[] = {{weights_bytes({1, 2}), "not a text file"},
                                                       {"\n<!DOCTYPE html>\n<html>", "a web page"},
                                                       {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
                                                       {"404: Not Found", "error message"},
                                                       {"{\\rtf1\\ansi", "rich text"}};
  for (const auto& c : cases) EXPECT_TRUE(mentions(error_of([&] { decode_text(c.first, "f"); }), {"f: ", c.second}));
}

TEST(Text, AValueInQuotesIsShownWithOnePair) {
  const TempFolder folder;
  const std::string data = folder.write("a.data", "classes=\"eighty\"\n");
  EXPECT_TRUE(mentions(error_of([&] { read_data_file(data, {}); }), {" \"eighty\" (with its quotes)"}));
  EXPECT_EQ(quote("\"64\""), "\"64\" (with its quotes)");
  EXPECT_EQ(quote('"' + std::string(99, 'a') + '"'), '"' + std::string(59, 'a') + "...\" (with its quotes)");
  EXPECT_EQ(quote("\""), "\"\"\"");
}

TEST(Text, AMessageShowsSpacesThatAreNotBlanks) {
  const TempFolder folder;
  const std::string data = folder.write("a.data", "classes =\u00A080\n");
  EXPECT_TRUE(mentions(error_of([&] { read_data_file(data, {}); }), {"a.data:1", "\"<no-break space>80\""}));
  EXPECT_EQ(quote("a\u200B b\u200B"), "\"a<zero-width space> b<zero-width space>\"");
}

TEST(Numbers, AreTheLongestPrefix) {
  const struct {
    const char* text;
    double integer, real;
  } cases[] = {{"2.9", 2, 2.9}, {"1e3", 1, 1000}, {"180###P6", 180, 180}, {".5", 0, 0.5}, {"4e-5", 4, 4e-5},
               {"-3", -3, -3},  {"+7.", 7, 7},    {"1e", 1, 1},           {"1,5", 1, 1},  {"-", 0, 0},
               {".", 0, 0},     {"", 0, 0},       {"0e999", 0, 0},        {"nan", 0, 0}};
  for (const auto& c : cases) {
    EXPECT_EQ(leading_integer(c.text).value, c.integer) << c.text;
    EXPECT_EQ(leading_real(c.text).value, c.real) << c.text;
  }
}

TEST(Numbers, GiveTheFloatsOfTheCLibrary) {
  Random random(1);
  for (int i = 0; i < 20000; ++i) {
    char text[80];
    const double value = random.uniform(-1, 1) * std::pow(10.0, random.integer(-8, 8));
    std::snprintf(text, sizeof text, i % 2 == 0 ? "%.*f" : "%.*e", random.integer(0, 25), value);
    ASSERT_EQ(static_cast<float>(leading_real(text).value), static_cast<float>(std::strtod(text, nullptr))) << text;
  }
}

TEST(Names, AreOneALine) {
  const struct {
    const char* why;
    std::string text;
    Strings names;
    std::string warning;
  } cases[] = {
      {"inner spaces stay, outer ones and blank last lines go",
       " hot dog \t\r\n猫\r\n\r\n \r\n",
       {"hot dog", "猫"},
       ""},
      {"a '#' may be part of a name", "C#\nbus #2", {"C#", "bus #2"}, ""},
      {"Darknet keeps a comment", "a # first\nb", {"a # first", "b"}, "x.names:1: a names file has no comments"},
      {"a blank line takes a class", "\nb", {"0", "b"}, "x.names:1: as in Darknet, this blank line counts"},
      {"Notepad's ANSI", "caf\xE9\n\x80", {"café", "€"}, "not UTF-8"},
      {"too few", "a", {"a", "1"}, "the number of names is 1, but classes=2"},
      {"too many", "a\nb\nc", {"a", "b"}, "the number of names is 3, but classes=2"}};
  const TempFolder folder;
  for (const auto& c : cases) {
    Log log;
    EXPECT_EQ(class_names(folder.write("x.names", c.text), 2, log.sink()), c.names) << c.why;
    EXPECT_TRUE(log.holds(c.warning)) << c.why;
  }
  EXPECT_EQ(class_names("", 2, {}), (Strings{"0", "1"}));
  EXPECT_TRUE(mentions(error_of([&] { read_names(folder.write("x.names", "\n"), {}); }), {"no names"}));
  EXPECT_TRUE(mentions(error_of([&] { read_names(folder.write("x.data", "classes=2"), {}); }), {"no `names` key"}));
}

TEST(DataFile, FindsTheNamesHoweverThePathIsWritten) {
  const TempFolder folder;
  folder.write("cfg/my sets/имена.names", "beside");
  folder.write("cfg/set #1/n.names", "hash");
  folder.write("data/n.names", "above");
  folder.write("cfg/moved.names", "moved");
  const struct {
    std::string line, name, warning;
  } cases[] = {{"names = my sets/имена.names  ", "beside", ""},
               {"names=my sets\\имена.names # from Windows", "beside", ""},
               {"names=\"my sets/имена.names\" ; quoted", "beside", ""},
               {"names=set #1/n.names", "hash", ""},
               {"names=set #1/n.names # a comment too", "hash", ""},
               {"names=data/n.names", "above", ""},
               {"names=data/n.names#no blank before it", "above", ""},
               {"names=data/ n.names", "above", ""},
               {"labels=" + folder.path("data/n.names"), "above", ""},
               {"names=C:\\darknet\\moved.names", "moved", "there is no C:/darknet/moved.names"}};
  for (const auto& c : cases) {
    Log log;
    EXPECT_EQ(read_names(folder.write("cfg/X.DATA", c.line), log.sink()), Strings{c.name}) << c.line;
    EXPECT_TRUE(log.holds(c.warning)) << c.line;
  }
}

TEST(DataFile, PrefersTheWorkingDirectory) {
  const TempFolder folder;
  folder.write("n.names", "working");
  folder.write("a/b/n.names", "beside");
  const std::string data = folder.write("a/b/x.data", "names=n.names");
  EXPECT_EQ(read_names(data, {}), Strings{"beside"});
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  const std::string found = read_data_file(data, {}).names;
  std::filesystem::current_path(before);
  EXPECT_EQ(found, "n.names");
}

TEST(DataFile, ReadsEveryKey) {
  const TempFolder folder;
  const std::string list = folder.write("v.txt", "");
  Log log;
  const DataFile data = read_data_file(
      folder.write("x.data",
                   "classes= 3 # pets\n#valid=no\nvalid=v.txt\ntrain=gone\\t.txt\ndifficult=v.txt\nresults=my "
                   "out\neval=coco\nbackup=b\n"),
      log.sink());
  EXPECT_EQ(data.classes, 3);
  EXPECT_EQ((Strings{data.valid, data.train, data.difficult, data.results, data.eval, data.names}),
            (Strings{list, "gone/t.txt", list, "my out", "coco", ""}));
  EXPECT_EQ(log.text, "");
  EXPECT_EQ(read_data_file(folder.write("x.data", "eval=coco # x\nValid=v"), log.sink()).eval, "voc");
  EXPECT_TRUE(mentions(log.text, {"x.data:1: ", "means voc", "x.data:2: ", "write valid in lower case"}));
  EXPECT_TRUE(mentions(error_of([&] { read_data_file(folder.write("x.data", "[net]"), {}); }), {"looks like a .cfg"}));
}

TEST(ImageList, ResolvesEachLineAndKeepsMissingFiles) {
  const TempFolder folder;
  const Strings expected{folder.write("a b/1.jpg", ""), folder.write("#2.jpg", ""), "gone/3.jpg"};
  EXPECT_EQ(read_image_list(folder.write("l.txt", "# mine\r\na b\\1.jpg \r\n\r\n#2.jpg\r\ngone/3.jpg # lost\r\n\r\n")),
            expected);
}

TEST(ImageList, MayBeLargerThanOtherTextFiles) {
  const TempFolder folder;
  const std::string path = folder.write("l.txt", "/a.jpg" + std::string(kMaxTextFileBytes, '\n') + "/b.jpg");
  EXPECT_EQ(read_image_list(path), (Strings{"/a.jpg", "/b.jpg"}));
  EXPECT_TRUE(mentions(error_of([&] { read_text(path); }), {"limit of 16.0 MB"}));
}

TEST(LabelPath, FollowsDarknetButNeverNamesTheImage) {
  const std::pair<const char*, const char*> cases[] = {
      {"voc/JPEGImages/JPEGImages/a.jpg", "voc/labels/JPEGImages/a.txt"},
      {"coco/images/val2017/a.JPG ", "coco/labels/val2017/a.txt"},
      {"C:\\coco\\images\\train2014\\a.png", "C:\\coco\\labels\\train2014\\a.txt"},
      {"set/images/a.b.jpeg", "set/images/a.b.txt"},
      {"a.webp", "a.txt"},
      {"v1.2/a", "v1.2/a.txt"}};
  for (const auto& [image, labels] : cases) EXPECT_EQ(label_path(image), labels);
}

TEST(Labels, AreRecordsOfFiveNumbers) {
  const std::string first = "1:0.5,0.25,0.1,0.2 ";
  const std::string both = first + "0:1,1,1,1 ";
  const struct {
    const char* why;
    std::string text, labels, warning;
  } cases[] = {{"clean", "1 0.5 0.25 0.1 0.2\n0 1 1 1 1\n", both, ""},
               {"any blanks separate", "1\t.5  .25\r\n.1 .2 0 1 1 1 1 # two\r\n\r\n", both, ""},
               {"numpy.savetxt", "1.0e+00 5e-01 2.5e-01 1e-01 2e-01", first, ""},
               {"no objects", "", "", ""},
               {"cut short", "1 .5 .25 .1 .2\n0 1 1", first, "l.txt:2: this is not a record"},
               {"decimal commas", "1 .5 .25 .1 .2\n0 0,5 1 1 1\n0 1 1 1 1", first, "l.txt:2: "},
               {"a sixth column, as darknet_images.py writes", "1 .5 .25 .1 .2 99.12\n0 1 1 1 1 1\n", both, ""},
               {"three records on a line are no polygon", "1 .5 .25 .1 .2 0 1 1 1 1 1 .5 .25 .1 .2", both + first, ""},
               {"a score and a track's id are no polygon", "1 .5 .25 .1 .2 .9 7\n0 1 1 1 1 .8 8", "", "l.txt:1: "},
               {"a name for a class", "dog .5 .25 .1 .2", "", "l.txt:1: "},
               {"pixels", "0 50 60 7 8", "0:50,60,7,8 ", "not in pixels"}};
  const TempFolder folder;
  for (const auto& c : cases) {
    Log log;
    std::string text;
    const std::vector<Label> labels = read_labels(folder.write("l.txt", c.text), 2, log.sink()).value();
    for (const auto& [id, box, from_polygon] : labels)
      text += concat(id, ":", box.x, ",", box.y, ",", box.w, ",", box.h, " ");
    EXPECT_EQ(text, c.labels) << c.why;
    EXPECT_TRUE(log.holds(c.warning)) << c.why;
  }
  EXPECT_FALSE(read_labels(folder.path("gone.txt"), 2, {}).has_value());
  EXPECT_TRUE(mentions(error_of([&] { read_labels(folder.write("l.txt", "\n2 1 1 1 1"), 2, {}); }),
                       {"l.txt:2: ", "is 2", "0 to 1"}));
  EXPECT_TRUE(mentions(error_of([&] { read_labels(folder.write("l.txt", "-1 1 1 1 1"), 0, {}); }), {"is -1"}));
}

TEST(Labels, GiveTheUprightBoxOfAnotherTasksLine) {
  const std::string box = "1:0.5,0.25,0.5,0.25 ";
  const struct {
    LabelForm form;
    std::string text, labels, warning;
  } cases[] = {
      {{Task::segment, 0}, "1 .25 .25 .75 .125 .5 .375\n1 .5 .25 .5 .25", box + box, ""},
      {{Task::segment, 0}, "1 .25 .25 .75 .125 .5 .375 .9", "", "or a class with a polygon"},
      {{Task::obb, 0}, "1 .5 .125 .75 .25 .5 .375 .25 .25", box, ""},
      {{Task::pose, 2}, "1 .5 .25 .5 .25 0 0 2 1 1 2\n1 .5 .25 .5 .25 0 0 1 1", box + box, ""},
      {{Task::pose, 2}, "1 .5 .25 .5 .25 .1 .1 2", "", "or a box with 2 keypoints"},
      {{Task::segment, 0}, "1 .25 .25 .5 .125 0 .25 .5 .25 .5 1 .5 .25 .75 .25", "1:0.375,0.5625,0.75,0.875 ", ""},
      {{}, "1 .25 .25 .75 .125 .5 .375", box, ""}};
  const TempFolder folder;
  for (const auto& c : cases) {
    Log log;
    std::string text;
    const std::vector<Label> labels = read_labels(folder.write("l.txt", c.text), 2, log.sink(), c.form).value();
    for (const auto& [id, b, from_polygon] : labels) text += concat(id, ":", b.x, ",", b.y, ",", b.w, ",", b.h, " ");
    EXPECT_EQ(text, c.labels) << c.text;
    EXPECT_TRUE(log.holds(c.warning)) << c.text;
  }
}

}  // namespace
}  // namespace detector::darknet
