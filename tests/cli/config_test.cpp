// -config, -quiet, and the rules by class and place, on the command line and in a file.
#include "base/environment.h"
#include "base/text.h"
#include "build_config.h"
#include "cli/arguments.h"
#include "cli/setup.h"
#include "cli/workshop.h"

namespace detector::cli {
namespace {

using test::count_of;
using test::fails_with;
using test::mentions;
using test::Outcome;
using test::Words;
using test::Workshop;

// How many red and blue boxes a.ppm gets. Red scores 0.88 at the top right, and blue 0.73 at the bottom left.
std::pair<int, int> boxes_with(const Workshop& shop, const std::string& flags) {
  const Outcome run = shop.run_model("test", "m.names a.ppm -out - " + flags);
  EXPECT_EQ(run.status, 0) << flags << ": " << run.err;
  return {count_of("\"red\"", run.out), count_of("\"blue\"", run.out)};
}

TEST(BoxRules, ChooseByClassAndPlace) {
  const Workshop shop;
  const std::string top = " -ignore_zone 0,0,1,0,1,0.5,0,0.5";
  const struct {
    std::string flags;
    int red, blue;
  } cases[] = {{"-thresh red=0.9", 0, 1},
               {"-thresh 0.95,BLUE=0.5", 0, 1},
               {"-thresh 1=0.8", 1, 0},
               {"-thresh blue=0.5 -thresh 0.95", 0, 1},
               {"-thresh red=0.9 -max_boxes 1", 0, 1},
               {"-thresh 0.95,blue=0.5 -track", 0, 1},
               {top, 0, 1},
               {top + " -max_boxes 1", 0, 1},
               {top + " -ignore_zone 0,0.5,1,0.5,1,1,0,1", 0, 0}};
  for (const auto& c : cases) EXPECT_EQ(boxes_with(shop, c.flags), std::pair(c.red, c.blue)) << c.flags;
  for (const std::string& flags : {std::string("-thresh 0.95,blue=0.3"), top}) {
    const auto [red, blue] = boxes_with(shop, "-tile_size 32 " + flags);
    EXPECT_EQ(red, 0) << flags;
    EXPECT_GT(blue, 0) << flags;
  }
}

TEST(BoxRules, MistakesAreExplained) {
  const Workshop shop;
  const std::pair<const char*, const char*> cases[] = {
      {"-thresh rde=0.5", "did you mean red?"},
      {"-thresh red=0,1", "0.3,person=0.5"},
      {"-thresh 0.3,0.4", "0.3,person=0.5"},
      {"-thresh red=50", "from 0 to 1"},
      {"-ignore_zone 0,0,1,1", "three corners"},
      {"-events e.csv", "nothing to count"},
      {"-count_line 0,0,1,1 -events e.txt", ".csv or .jsonl"},
      {"-count_line a=0,0,1,1 -count_zone a=0,0,1,0,1,1", "a name of its own"}};
  for (const auto& [flags, words] : cases)
    EXPECT_TRUE(fails_with(shop.run_model("test", concat("m.names a.ppm ", flags)), 2, {words})) << flags;
}

TEST(BoxRules, AResumedRunMustKeepThem) {
  const Workshop shop;
  shop.write("b.ppm", test::quarters("rr.."));
  const std::string run = "m.names a.ppm b.ppm -out r.csv -resume -count_zone 0,0,1,0,1,1 -events e.csv ";
  ASSERT_EQ(shop.run_model("test", run + "-thresh red=0.5").status, 0);
  const std::string events = shop.read("e.csv");
  EXPECT_TRUE(mentions(events, {",,a.ppm,1,zone 1,enter,"}));
  EXPECT_EQ(shop.run_model("test", run + "-thresh red=0.5").status, 0);
  EXPECT_EQ(shop.read("e.csv"), events);
  EXPECT_TRUE(mentions(shop.run_model("test", run + "-thresh red=0.6").err, {"-thresh 0.25,0=0.5"}));
  EXPECT_TRUE(mentions(shop.run_model("test", run + "-thresh red=0.5 -ignore_zone 0,0,1,0,1,1").err, {"-ignore_zone"}));
}

TEST(Quiet, LeavesErrorsAndData) {
  const Workshop shop;
  const Outcome run = shop.run_model("test", "a.ppm -hier 0.5 -quiet -out -");
  EXPECT_EQ(count_of("\n", run.out), 1U);
  EXPECT_EQ(run.err, "");
  const Outcome failed = shop.run_model("test", "a.ppm absent.jpg -quiet");
  EXPECT_EQ(failed.out, "");
  EXPECT_EQ(failed.err.rfind("error: absent.jpg", 0), 0U) << failed.err;
  EXPECT_TRUE(mentions(shop.run_model("bench", "-runs 1 -json -quiet").out, {"forward_ms"}));
}

class ConfigFile : public ::testing::Test {
 protected:
  void SetUp() override {
    if (DETECTOR_YAML == 0) GTEST_SKIP() << "this build has YAML=0";
  }
  Arguments parse(const std::string& yaml, const std::string& line = "demo y.cfg y.weights") const {
    return parse_arguments(test::words_of(line + " -config " + shop_.write("c.yaml", yaml)));
  }

  Workshop shop_;
};

constexpr const char* kSite = R"(
thresh: 0.3,car=0.6
count_line: 0,0.5,1,0.5
sources:
  - plain.mp4
  - &gate
    name: gate
    source: rtsp://admin:secret@gate/live
    thresh: {person: 0.5}
    classes: [person, car]
    count_line: {in: [0, 0.2, 1, 0.2], out: [[0, 0.8], [1, 0.8]]}
    vid_stride: 5
  - <<: *gate
    name: yard
    source: 2
    thresh: 0.7
    count_line: []
    ignore_zone: [[0, 0], [1, 0], [1, 1]]
)";

TEST_F(ConfigFile, GivesEachSourceItsOwnSettings) {
  const Arguments a = parse(kSite);
  ASSERT_EQ(a.inputs, (Words{"plain.mp4", "rtsp://admin:secret@gate/live", "/dev/video2"}));
  const SourceArguments &plain = a.sources.at(0), &gate = a.sources.at(1), &yard = a.sources.at(2);
  EXPECT_EQ(std::tuple(plain.thresh.general, plain.count_lines.size(), plain.vid_stride), std::tuple(0.3F, 1U, 1));
  EXPECT_EQ(std::tuple(gate.source_name, gate.thresh.general, gate.thresh.by_class.size()),
            std::tuple("gate", 0.3F, 2U));
  ASSERT_EQ(gate.count_lines.size(), 2U);
  EXPECT_EQ(std::pair(gate.count_lines[1].name, gate.count_lines[1].to.y), std::pair(std::string("out"), 0.8F));
  EXPECT_EQ(std::tuple(yard.thresh.general, yard.thresh.by_class.size(), yard.vid_stride), std::tuple(0.7F, 0U, 5));
  EXPECT_EQ(std::tuple(yard.count_lines.size(), yard.ignore_zones.size(), yard.classes),
            std::tuple(0U, 1U, Words{"person", "car"}));
}

TEST_F(ConfigFile, TheCommandLineWins) {
  const Arguments a = parse(kSite, "demo y.cfg y.weights gate other.mp4 -thresh 0.9 -count_line 0,0,1,1");
  ASSERT_EQ(a.inputs, (Words{"rtsp://admin:secret@gate/live", "other.mp4"}));
  const SourceArguments& gate = a.sources.at(0);
  EXPECT_EQ(std::tuple(gate.thresh.general, gate.thresh.by_class.size(), gate.count_lines.size()),
            std::tuple(0.9F, 0U, 1U));
  EXPECT_EQ(std::pair(gate.vid_stride, a.sources.at(1).vid_stride), std::pair(5, 1));
  EXPECT_EQ(parse("models: [m.cfg, m.weights]", "test y.onnx").files.weights, "");
}

TEST_F(ConfigFile, ItsOutputsAreOnlyForItsSources) {
  const std::string site =
      "out: r.csv\nevents: e.csv\nout_filename: c.mp4\nsegment_sec: 5\nkeep_mb: 9\nprefix: p\nsources:\n"
      "  - {name: gate, source: a.mp4, count_line: '0,0,1,1'}\n  - 7\n";
  const auto outputs = [&](const std::string& words) {
    const Arguments a = parse(site, "demo y.cfg y.weights " + words);
    return concat(a.out, " ", a.events, " ", a.out_filename, " ", a.keep_mb, " ", a.prefix);
  };
  EXPECT_EQ(outputs("gate"), "r.csv e.csv c.mp4 9 p");
  EXPECT_EQ(outputs("-c 7"), "r.csv  c.mp4 9 p") << "it has no line";
  for (const char* other : {"b.mp4", "gate b.mp4", "-c 1"}) EXPECT_EQ(outputs(other), "   0 ") << other;
  EXPECT_EQ(outputs("b.mp4 -out mine.csv -out_filename mine.mp4"), "mine.csv  mine.mp4 9 ");
  EXPECT_EQ(parse("out: r.csv", "demo y.cfg y.weights b.mp4").out, "r.csv");
  EXPECT_EQ(parse(site, "demo y.cfg y.weights -c 7").sources.at(0).file_suffix, "-2");
}

TEST_F(ConfigFile, FindsItsFilesAndGuardsTheFont) {
  shop_.write("f.ttf", "a font");
  const Arguments a = parse("font: f.ttf\nout: ~/r.csv\nsources:\n  - rtsp://u:p@gate:554/live # Ask me@home");
  EXPECT_EQ(a.style.font, shop_.path("f.ttf"));
  EXPECT_EQ(a.out, (environment("HOME").empty() ? "~" : environment("HOME")) + "/r.csv");
  EXPECT_THROW(guard_inputs(a, io::Dataset()).check(a.style.font), Error);
}

TEST_F(ConfigFile, IsSuggested) {
  EXPECT_TRUE(mentions(test::error_of([&] { parse(kSite, "demo y.cfg y.weights gaet"); }), {"did you mean gate?"}));
  EXPECT_TRUE(mentions(test::error_of([] { parse_arguments({"demo", "site.yaml"}); }), {"put -config before it"}));
}

TEST_F(ConfigFile, BlurIsAlsoASwitch) {
  EXPECT_EQ(parse("blur: True").blur, Words{"all"});
  EXPECT_FALSE(parse("blur: false").style.blur);
  shop_.write("d.yaml", "\nblur: green\n");
  EXPECT_TRUE(fails_with(shop_.run_model("test", "a.ppm -config d.yaml"), 2, {"d.yaml:2: blur", "green"}));
}

TEST_F(ConfigFile, NamesModelsAlsoBesideItself) {
  EXPECT_EQ(parse("model: [m.names, m.cfg, m.weights]", "test a.jpg").files.weights, shop_.path("m.weights"));
  EXPECT_EQ(parse("models: [builtin, other.onnx]", "serve").served.at(0).name, "builtin");
  const Arguments served = parse("models: [gate=m.cfg, m.weights, other.onnx]", "serve");
  ASSERT_EQ(served.served.size(), 2U);
  EXPECT_EQ(std::pair(served.served[0].name, served.served[0].files.cfg),
            std::pair(std::string("gate"), shop_.path("m.cfg")));
}

TEST_F(ConfigFile, ReadsAsPeopleSaveIt) {
  for (const char* yaml :
       {"\xEF\xBB\xBFvid_stride: 3\r\ntile: true\r\n", "---\n\n# Note\nVid_Stride:  '3'  \nTILE: Yes\n...\n",
        R"({"-vid_stride": 3, "--tile": "on", "track": false})"}) {
    const Arguments a = parse(yaml);
    EXPECT_EQ(std::tuple(a.vid_stride, a.tile, a.track), std::tuple(3, true, false)) << yaml;
  }
  EXPECT_FALSE(parse("# Nothing yet\n").tile);
}

TEST_F(ConfigFile, MistakesNameTheirLineAndNoPassword) {
  std::string bomb = "a0: &a0 [x, x]\n";
  for (int level = 1; level < 25; ++level)
    bomb += concat("a", level, ": &a", level, " [*a", level - 1, ", *a", level - 1, "]\n");
  const std::pair<std::string, std::string> cases[] = {
      {"tile: true\ntresh: 0.5", "c.yaml:2: there is no flag"},
      {"\nthresh: 25", "c.yaml:2: thresh cannot be"},
      {"thresh: 0.5\nthresh: 0.6", "c.yaml:2: "},
      {"tile: maybe", "c.yaml:1: tile cannot be"},
      {"out:", "has no value"},
      {"out:\n  thresh: 0.5", "indentation"},
      {"runs: 3", "c.yaml:1: demo has no flag"},
      {"config: other.yaml", "no place in a file"},
      {"- a\n- b", "holds no settings"},
      {"tile: true\n---\ntrack: true", "c.yaml:3: a second document"},
      {"sources:\n\t- a.mp4", "c.yaml:2: this is not valid YAML"},
      {"sources:\n  - name: a", "c.yaml:2: this source has no address"},
      {"sources:\n  - source: a\n    count_lines: 0,0,1,1", "did you mean count_line?"},
      {"sources:\n  - source: a\n    count_line: 0,0,640,360", "c.yaml:3: count_line cannot be"},
      {"sources: [{source: a, name: n}, {source: b, name: n}]", "two sources"},
      {"sources:\n  - rtsp://admin:secret@gate/live: 1", "a source has no setting"},
      {"thresh: rtsp://admin:secret@gate/live", "thresh cannot be"},
      {"count_line: ['line 2=0,0,1,1', '0,1,1,0']", "two lines or zones"},
      {"sources: [rtsp://admin:secret,x@gate/live]", "address in single quotes"},
      {"sources:\n  - rtsp://admin:secret #1@gate/live", "c.yaml:2: an @ follows"},
      {"sources:\n  - rtsp://admin:secret/a: b@gate/live", "address in single quotes"},
      {"sources: [rtsp://admin:12,secret@gate/live]", "address in single quotes"},
      {R"(sources: ["C:\Users\me\v.mp4"])", "single quotes, not double"},
      {R"(sources: ["C:\me\v.mp4"])", "single quotes, not double"},
      {"sources:", "list them below it"},
      {"classes: *absent", "no anchor"},
      {"classes: " + std::string(40, '[') + std::string(40, ']'), "limit of 32"},
      {bomb, "limit of 100000 values"}};
  for (const auto& c : cases) {
    const std::string message = test::error_of([&] { parse(c.first); });
    EXPECT_TRUE(mentions(message, {"c.yaml:", c.second})) << c.first;
    EXPECT_EQ(count_of("secret", message), 0U) << message;
  }
}

TEST_F(ConfigFile, RunsAndIsNeverReplaced) {
  const std::string yaml =
      "models: [m.names, m.cfg, m.weights]\ndevice: cpu\nsources: [a.ppm]\nquiet: true\nthresh: red=0.9\n";
  shop_.write("c.json", yaml);
  const Outcome run = shop_.run({"test", "-config", "c.json", "-out", "-"});
  EXPECT_EQ(std::tuple(count_of("red", run.out), count_of("blue", run.out), run.err), std::tuple(0U, 1U, ""));
  EXPECT_TRUE(fails_with(shop_.run({"test", "-config", "c.json", "-out", "./c.json"}), 1, {"replace an input"}));
  EXPECT_EQ(shop_.read("c.json"), yaml);
  shop_.write("d.yaml", "\nclasses: green\n");
  EXPECT_TRUE(fails_with(shop_.run_model("test", "a.ppm -config d.yaml"), 2, {"d.yaml:2: classes", "green"}));
}

}  // namespace
}  // namespace detector::cli
