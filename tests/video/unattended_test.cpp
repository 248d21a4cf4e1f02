// What a camera that is left running needs: events, strides, times, segments and settings for each source.
#include <algorithm>
#include <filesystem>
#include <regex>

#include "base/text.h"
#include "io/results.h"
#include "video/fixtures.h"
#include "video/frame_size.h"
#include "video/recording.h"

namespace detector::test {
namespace {

// The spot is in the top row in frames 1 to 8. It moves a whole cell, so each frame may give it a new track.
constexpr const char* kTopRow = "top=0,0,1,0,1,0.125,0,0.125";

const video::VideoFormat kFormat = {kSpotWidth, kSpotHeight, 10};

video::Frame black_frame() {
  video::Frame frame;
  std::uint8_t* pixels = frame.image.reserve(kSpotWidth, kSpotHeight, PixelFormat::bgr);
  std::fill_n(pixels, frame.image.bytes(), 0);
  frame.unix_ms = 1772357400250;
  return frame;
}

class Unattended : public VideoTest {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_FFMPEG();
    write_spot_video(folder_.path("in.mp4"), 30, 10);
  }

  std::vector<std::string> segments() const {
    std::vector<std::string> names;
    for (const std::string& name : files_in(folder_)) {
      if (std::regex_match(name, std::regex(R"(r_\d{6}_\d{8}T\d{6}Z\.mp4)"))) names.push_back(name);
    }
    std::sort(names.begin(), names.end());
    return names;
  }
};

TEST_F(Unattended, AStrideKeepsTheSourcesNumbersAndTimes) {
  const Outcome run = demo("in.mp4 -vid_stride 4 -out r.jsonl -out_filename r.mp4");
  EXPECT_EQ(spots_in(file("r.jsonl")), (std::vector{0, 4, 8, 12, 16, 20, 24, 28})) << run.err;
  EXPECT_TRUE(mentions(file("r.jsonl"), {R"({"frame_id":29, "filename":"in.mp4", "time_ms":2800.000, "objects")"}));
  EXPECT_EQ(count(run.out, "dropped"), 0);
  EXPECT_NEAR(play(folder_.path("r.mp4")).times_ms.back(), 2800, 1);
}

TEST_F(Unattended, EventsAddUpToTheSummary) {
  const Outcome run = demo(concat("in.mp4 -events e.csv -count_zone ", kTopRow));
  const std::string rows = file("e.csv");
  EXPECT_EQ(rows.rfind("time,time_ms,source,frame_id,place,event,track_id,class_id,name,dwell_ms\n"
                       ",0.000,in.mp4,1,top,enter,1,0,spot,\n",
                       0),
            0U)
      << rows;
  EXPECT_EQ(count(rows, ",leave,"), count(rows, ",enter,"));
  EXPECT_TRUE(mentions(run.out, {concat("Zone top:   entered ", count(rows, ",enter,"), " (spot")}));
  const Outcome piped = demo(concat("in.mp4 -quiet -events - -count_zone ", kTopRow));
  EXPECT_EQ(piped.err, "");
  EXPECT_EQ(count(piped.out, "\n"), count(rows, "\n") - 1);
  EXPECT_TRUE(mentions(piped.out, {R"({"time":null, "time_ms":0.000, "source":"in.mp4", "frame_id":1, "place":"top", )"
                                   R"("event":"enter", "track_id":1, "class_id":0, "name":"spot", "dwell_ms":null})"}));
}

TEST_F(Unattended, SigtermGivesTheEventsThatWereWaiting) {
  const Outcome run = run_in(
      folder_,
      "mkfifo log feed\ntimeout 60 ffmpeg -v quiet -y -stream_loop -1 -i in.mp4 -c copy -f avi feed &\n" + kDemo +
          "feed -events e.csv -count_zone 0,0,1,0,1,1,0,1 >log &\n{ sed -u /AVG_FPS/q; kill $!; cat; } <log\nwait $!");
  EXPECT_EQ(run.status, 128 + 15) << run.err;
  EXPECT_EQ(count(file("e.csv"), ",enter,") - count(file("e.csv"), ",leave,"), 1);
  EXPECT_TRUE(mentions(run.out, {"inside 1 (spot 1)"}));
}

TEST_F(Unattended, EachSourceOfAConfigHasItsOwnRules) {
  if (DETECTOR_YAML == 0) GTEST_SKIP() << "this build has YAML=0";
  folder_.write("site.yaml", concat("out: r.csv\nevents: e.jsonl\nsources:\n",
                                    "  - {name: strict, source: in.mp4, thresh: spot=0.95}\n",
                                    "  - {name: sparse, source: in.mp4, vid_stride: 10}\n",
                                    "  - {name: masked, source: in.mp4, ignore_zone: '", kTopRow, "'}\n",
                                    "  - {name: counted, source: in.mp4, count_zone: '", kTopRow, "'}\n"));
  const Outcome run = demo("-config site.yaml");
  ASSERT_EQ(run.status, 0) << run.err;
  const std::string rows = file("r.csv");
  EXPECT_EQ(std::tuple(count(rows, "strict"), count(rows, "sparse"), count(rows, "masked")), std::tuple(0, 3, 22));
  EXPECT_GT(count(file("e.jsonl"), "\n"), 0);
  EXPECT_EQ(count(file("e.jsonl"), R"("source":"counted")"), count(file("e.jsonl"), "\n"));
}

TEST_F(Unattended, SegmentsHoldEveryFrameAndOnlyTheOldestAreDeleted) {
  ASSERT_EQ(demo("in.mp4 -out_filename r.mp4 -segment_sec 1").status, 0);
  ASSERT_EQ(segments().size(), 3U);
  for (const std::string& name : segments()) EXPECT_EQ(play(folder_.path(name)).frames.size(), 10U) << name;

  const std::string input = segments().front();
  const std::vector<std::string> others = {"r.mp4", "r_000001.mp4", "r-2_000001_20260101T000000Z.mp4",
                                           "r_000001_20260101T000000Z.mkv", "r_000001_20260101T000000Z-keep.mp4"};
  for (const std::string& name : others) folder_.write(name, "mine");
  ASSERT_EQ(demo("in.mp4 " + input + " -out_filename r.mp4 -segment_sec 1 -keep_segments 2").status, 0);
  std::vector<std::string> numbers;
  for (const std::string& name : segments()) numbers.push_back(name.substr(2, 6));
  EXPECT_EQ(numbers, (std::vector<std::string>{"000001", "000006", "000007"}));
  for (const std::string& name : others) EXPECT_EQ(file(name), "mine");

  ASSERT_EQ(demo("in.mp4 -out_filename r.mp4 -segment_sec 1 -keep_mb 0.001").status, 0);
  EXPECT_EQ(segments().size(), 1U);
}

TEST_F(Unattended, ALiveSegmentIsNamedByItsTimeAndHasOneWriter) {
  const io::OutputGuard guard;
  video::Recording recording(folder_.path("r.mp4"), kFormat, true, {1000}, guard, {});
  recording.write(black_frame(), {});
  EXPECT_EQ(segments(), std::vector<std::string>{"r_000001_20260301T093000Z.mp4"});
  EXPECT_TRUE(mentions(demo("in.mp4 -out_filename r.mp4 -segment_sec 1 -keep_segments 1").err, {"another run"}));
}

TEST_F(Unattended, ANamedSourceHasItsNameInItsFilesInEveryRun) {
  if (DETECTOR_YAML == 0) GTEST_SKIP() << "this build has YAML=0";
  folder_.write("two.yaml",
                "out_filename: r.mp4\nsources: [{name: gate, source: in.mp4}, {name: yard, source: in.mp4}]");
  for (const std::string words : {"gate", "yard", ""}) {
    ASSERT_EQ(demo(words + " -config two.yaml").status, 0);
    for (const std::string name : {"gate", "yard"}) {
      const bool ran = words.empty() || words == name;
      EXPECT_EQ(std::filesystem::remove(folder_.path("r-" + name + ".mp4")), ran) << words;
    }
  }
  write_spot_video(folder_.path("other.mp4"), 3, 10);
  EXPECT_TRUE(mentions(demo("other.mp4 -config two.yaml").err, {"two.yaml", "left out: out_filename"}));
  EXPECT_FALSE(std::filesystem::exists(folder_.path("r.mp4")));
}

TEST_F(Unattended, AConfigsLogHasItsColumnsAndNumbersWhicheverSourcesRun) {
  if (DETECTOR_YAML == 0) GTEST_SKIP() << "this build has YAML=0";
  folder_.write("c.yaml", "out: r.csv\nsources: [{source: 'rtsp://127.0.0.1/unused', track: true}, in.mp4]");
  for (int run = 0; run < 2; ++run) ASSERT_EQ(demo("in.mp4 -config c.yaml").status, 0);
  EXPECT_TRUE(mentions(file("r.csv"), {"height_px,track_id,source,time\n"}));
  EXPECT_EQ(count(file("r.csv"), ",,2,\n"), 60);
}

TEST_F(Unattended, AnOutageIsNoPartOfTheSegmentBeforeIt) {
  ffmpeg("-i in.mp4 -f lavfi -i sine=d=3 -c:v copy -c:a pcm_s16le sound.mkv");
  video::Feed feed(video::named_input(folder_.path("sound.mkv"), {}, {}, true), {}, {}, [] { return false; });
  video::Frame frame;
  ASSERT_TRUE(feed.read(frame));
  const io::OutputGuard guard;
  video::Recording recording(folder_.path("r.mp4"), {kSpotWidth, kSpotHeight, 10, 1, feed.sound().format()}, true,
                             {4000}, guard, {});
  const auto after_outage = [](double ms) { return ms < 1450 ? ms : ms + 20'000; };
  do {
    std::vector<video::Sound> sounds = feed.sound().take_until(frame.time_ms);
    for (video::Sound& sound : sounds) sound.time_ms = after_outage(sound.time_ms);
    frame.time_ms = after_outage(frame.time_ms);
    recording.write(frame, sounds);
  } while (feed.read(frame));
  recording.finish();
  ASSERT_EQ(segments().size(), 2U);
  for (const std::string& name : segments())
    EXPECT_NEAR(std::stod(ffprobe("-select_streams a -show_entries stream=duration " + name)), 1.5, 0.3) << name;
}

TEST_F(Unattended, FilesWithNamesStillTellTheirSize) {
  std::vector<video::Input> inputs(2, video::named_input(folder_.path("in.mp4"), {}, {}));
  for (video::Input& input : inputs) input.label = "gate";
  EXPECT_EQ(video::common_frame_size(inputs).value_or(PictureSize()).width, kSpotWidth);
}

TEST_F(Unattended, ARunWithAnEndLeavesACamerasHistoryAlone) {
  const io::OutputGuard guard;
  video::Recording(folder_.path("r.mp4"), kFormat, true, {1000}, guard, {}).write(black_frame(), {});
  EXPECT_TRUE(mentions(demo("in.mp4 -out_filename r.mp4 -segment_sec 1 -keep_segments 1").err, {"a live source's"}));
  EXPECT_EQ(segments(), std::vector<std::string>{"r_000001_20260301T093000Z.mp4"});

  const std::string time = "2026-03-01T09:30:00.250Z";
  for (const std::string& log : {"time,time_ms\n" + time + ",0\n", "frame_id,time\n1," + time + "\n",
                                 std::string(1 << 17, '\n') + R"({"time":")" + time + "\"}\n"}) {
    for (const auto& [flag, kept] : {std::pair("-out", "log.old.csv"), std::pair("-events", "log.old-2.csv")}) {
      folder_.write("log.csv", log);
      const Outcome run = demo(concat("in.mp4 -count_line 0,0,1,1 ", flag, " log.csv"));
      EXPECT_EQ(run.status, 0);
      EXPECT_TRUE(mentions(run.err, {"log of a live source", kept}));
      EXPECT_EQ(file(kept), log);
      EXPECT_NE(file("log.csv"), log);
    }
    shell("rm log.old*");
  }
  folder_.write("log.csv", "frame_id,filename,time_ms\n1," + time + ",0\n");
  EXPECT_EQ(demo("in.mp4 -out log.csv").err.find("log.old"), std::string::npos) << "a file may be named after a time";
}

TEST_F(Unattended, EveryRecordingHasOneWriterFromStartToEnd) {
  const io::OutputGuard guard;
  for (const double length_ms : {0, 1000}) {
    const video::Recording first(folder_.path("r.mp4"), kFormat, false, {length_ms}, guard, {});
    const Outcome second = demo(concat("in.mp4 -out_filename r.mp4", length_ms > 0 ? " -segment_sec 1" : ""));
    EXPECT_TRUE(mentions(second.err, {"another run"})) << length_ms;
  }
}

TEST_F(Unattended, RoomIsMadeBeforeASegmentOpensAndDraftsCount) {
  const std::string draft = folder_.write("r_000001_20260101T000000Z.part.mp4", "left by a kill");
  for (const char* name : {"r_000002_20260101T000000Z.mp4", "r_000003_20260101T000000Z.mp4"})
    folder_.write(name, "old");
  const Outcome run = demo("in.mp4 -out_filename r.mp4 -segment_sec 1 -keep_segments 2 -out /dev/full");
  EXPECT_TRUE(mentions(run.err, {"free some space"}));
  EXPECT_EQ(segments(), std::vector<std::string>{"r_000003_20260101T000000Z.mp4"});
  EXPECT_FALSE(std::filesystem::exists(draft));
}

TEST(LiveResults, BeginAgainWhenTheirFileIsRotated) {
  const TempFolder folder;
  const std::string path = folder.path("log");
  for (const io::RecordLayout& layout : {io::RecordLayout{"h\n", "", "", "", "\n"}, {"[", ",", "]", "", "\n"}}) {
    io::RecordLog log(path, layout, io::RecordLog::Mode::replace);
    for (int way = 0; way < 3; ++way) {
      log.add("old\n");
      if (way == 0) std::filesystem::resize_file(path, 0);
      if (way == 1) std::filesystem::remove(path);
      if (way == 2) std::filesystem::rename(path, path + ".1");
      log.add("new\n");
      EXPECT_EQ(contents(path), layout.header + "new\n" + layout.footer) << way;
    }
  }
}

TEST(LiveResults, GoOnWithALogThatASpreadsheetHasSaved) {
  const TempFolder folder;
  for (const std::string saved : {"\xEF\xBB\xBFh,i\r\n1,2\r\n", "h,i\r\n", "h,i\r\n1,2"}) {
    const std::string path = folder.write("log.csv", saved);
    io::RecordLog(path, {"h,i\n", "", "", "", "\n"}, io::RecordLog::Mode::append).add("3,4\n");
    EXPECT_EQ(contents(path), saved + (saved.back() == '\n' ? "" : "\r\n") + "3,4\r\n");
  }
}

TEST(LiveResults, CarryTheWallClockUnlessAnEarlierLogHasNoColumnForIt) {
  const TempFolder folder;
  const auto log = [&](const std::string& name, bool time_column) {
    io::ResultOptions options;
    options.live = true;
    options.time_column = time_column;
    io::ResultWriter(folder.path(name), io::result_format(name), {"spot"}, options)
        .add({1, "gate", 10, 10, 40.0, std::nullopt, 1772357400250.9}, {{{0.5F, 0.5F, 1, 1}, 1, 0, 1, {{0, 1}}}});
    return contents(folder.path(name));
  };
  EXPECT_TRUE(mentions(log("r.jsonl", true), {R"("time_ms":40.000, "time":"2026-03-01T09:30:00.250Z", "objects")"}));
  EXPECT_TRUE(mentions(log("new.csv", true), {"height_px,time\n", "10.0,2026-03-01T09:30:00.250Z\n"}));
  const std::string earlier = log("old.csv", false);
  EXPECT_EQ(log("old.csv", true), earlier + earlier.substr(earlier.find('\n') + 1));
}

}  // namespace
}  // namespace detector::test
