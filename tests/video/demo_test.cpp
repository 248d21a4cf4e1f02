// `detector demo`, run as a user runs it.
#include <algorithm>
#include <cstdio>

#include "base/text.h"
#include "video/canned_server.h"
#include "video/fixtures.h"
#include "video/source.h"
#include "video/writer.h"
#include "vision/canvas.h"

namespace detector::test {
namespace {

// Fresh memory is seldom zero in a long run, and OpenCV reads some that it has not set.
constexpr const char* kDirtyHeap = "MALLOC_PERTURB_=1 ";

std::vector<Image> frames_of(const std::string& path) {
  std::vector<Image> frames;
  const auto source = video::open_video(path);
  for (video::FrameBuffer image; source->read(image);) frames.push_back(copy_of(image));
  return frames;
}

/// A plain frame has only green; a label is drawn in a light colour.
bool is_drawn_on(const Image& image) {
  for (std::size_t at = 0; at < image.pixels.size(); at += 3)
    if (std::max(image.pixels[at], image.pixels[at + 2]) > 150) return true;
  return false;
}

class Demo : public VideoTest {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_VIDEO();
    write_spot_video(folder_.path("in.mp4"), 10, 30000.0 / 1001);
  }
};

TEST_F(Demo, PrintsDarknetsLinesAndFillsEveryOutput) {
  const Outcome run =
      demo("in.mp4 -ext_output -out r.jsonl -json_file_output r.json -out_filename r.mp4 -prefix new/f");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.out.rfind("Demo\nvideo file: in.mp4\nVideo stream: 128 x 64 \nObjects:\n\nspot: 88% \t(left_x:", 0),
            0U);
  std::size_t at = 0;
  for (int index = 0; index < 10; ++index) {
    int left = 0, top = 0;
    double fps = 0, average = 0;
    at = run.out.find("Objects:", at + 1);
    // NOLINTNEXTLINE(cert-err34-c): the count of fields is checked.
    ASSERT_EQ(std::sscanf(&run.out.at(at),
                          "Objects: spot: 88%% (left_x: %d top_y: %d width: 16 height: 8) FPS:%lf AVG_FPS:%lf", &left,
                          &top, &fps, &average),
              4)
        << run.out.substr(at);
    EXPECT_EQ(std::pair(left, top), std::pair(index % 8 * 16, index / 8 * 8));
    EXPECT_GT(std::min(fps, average), 0);
  }
  EXPECT_TRUE(mentions(run.out, {"Stream closed.\ninput video stream closed. \n", "Frames:     10 in", "end to end",
                                 "network only", "Per frame:  read", "Device:     cpu"}));
  EXPECT_EQ(count(run.out, "\033"), 0) << "a pipe is no terminal";

  EXPECT_EQ(count(file("r.jsonl"), "\n"), 10);
  EXPECT_EQ(count(file("r.json"), "\"frame_id\""), 10);
  EXPECT_EQ(count(file("r.json"), "filename"), 0);
  const std::vector<Image> frames = frames_of(folder_.path("r.mp4"));
  EXPECT_EQ(std::count_if(frames.begin(), frames.end(), is_drawn_on), 10);
  EXPECT_NEAR(video::open_video(folder_.path("r.mp4"))->fps(), 29.97, 0.001);
  for (const char* name : {"new/f_00000001.jpg", "new/f_00000010.jpg"})
    EXPECT_TRUE(is_drawn_on(load_image(folder_.path(name))));
}

TEST_F(Demo, FlagsThatHideBoxesStillInferEveryFrame) {
  for (const std::string flags : {"-benchmark", "-dontdraw_bbox -s 3"}) {
    const Outcome run = demo("in.mp4 -out r.csv -out_filename r.avi " + flags);
    EXPECT_EQ(count(run.out, "AVG_FPS"), 10) << flags;
    EXPECT_EQ(count(run.out, "spot:"), 0) << flags;
    EXPECT_EQ(count(file("r.csv"), "spot"), 10) << flags;
    const std::vector<Image> frames = frames_of(folder_.path("r.avi"));
    EXPECT_EQ(frames.size(), 10U) << flags;
    EXPECT_EQ(std::count_if(frames.begin(), frames.end(), is_drawn_on), 0) << flags;
  }
}

TEST_F(Demo, AGreyNetworkSeesGreyAndNotTheBluePlane) {
  write_spot_model(folder_, 1);
  EXPECT_EQ(count(demo("in.mp4").out, "spot: 88%"), 10);
}

TEST_F(Demo, ABadInputDoesNotStopTheOthers) {
  write_spot_video(folder_.path("12:30.avi"), 3);
  const Outcome run = demo("in.mp4 absent.mp4 12:30.avi -json_file_output r.json -out_filename r.mp4");
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(count(run.err, "error: "), 1) << run.err;
  EXPECT_TRUE(mentions(run.err, {"absent.mp4"}));
  EXPECT_EQ(count(file("r.json"), "in.mp4"), 10);
  EXPECT_EQ(count(file("r.json"), "12:30.avi"), 3);
  EXPECT_EQ(frames_of(folder_.path("r.mp4")).size(), 13U);
}

TEST_F(Demo, FailuresAreOneLineAndLoseNothing) {
  SKIP_WITHOUT_FFMPEG();
  folder_.write("cut.mp4", file("in.mp4").substr(0, 300));
  folder_.write("r.json", "old");
  const std::string video = file("in.mp4");
  const std::vector<std::string> before = files_in(folder_);
  const struct {
    const char* why;
    const char* arguments;
    const char* words;
  } cases[] = {{"FFmpeg must not add lines of its own", "cut.mp4", "cut short"},
               {"the input under another name", "in.mp4 -out_filename ./in.mp4", "in.mp4"},
               {"an output that fails once frames flow", "in.mp4 -out_filename no/r.mp4", "create its folder"},
               {"no such camera", "-c 97", "97: "}};
  for (const auto& c : cases) {
    const Outcome run = demo(concat(c.arguments, " -out r.json"));
    EXPECT_EQ(run.status, 1) << c.why;
    EXPECT_TRUE(mentions(run.err, {c.words})) << c.why;
    EXPECT_EQ(count(run.err, "\n"), 1) << c.why << ": " << run.err;
    EXPECT_EQ(files_in(folder_), before) << c.why;
    EXPECT_EQ(file("r.json") + file("in.mp4"), "old" + video) << c.why;
  }
}

TEST_F(Demo, AnEarlyEndLeavesValidOutputs) {
  // The video comes through a pipe and never ends.
  const std::string start =
      "rm -f log feed; mkfifo log feed\n"
      "timeout 60 ffmpeg -v quiet -y -stream_loop -1 -i in.mp4 -c copy -f avi feed &\n" +
      kDemo + "feed -out r.json -out_filename r.mp4 ";
  const struct {
    const char* why;
    std::string script;
    int status;
  } cases[] = {{"the time limit", start + "-time_limit_sec 0.1", 0},
               // Without job control, bash would have the program ignore the signal.
               {"Ctrl-C", "set -m\n" + start + ">log &\n{ sed -u /AVG_FPS/q; kill -INT $!; cat; } <log\nwait $!", 130}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.why);
    const Outcome run = run_in(folder_, c.script);
    EXPECT_EQ(run.status, c.status) << run.err;
    const int frames = count(run.out, "AVG_FPS");
    EXPECT_GT(frames, 0);
    EXPECT_EQ(count(run.out, "Stream closed."), 0);
    EXPECT_EQ(count(file("r.json"), "\"frame_id\""), frames);
    EXPECT_EQ(file("r.json").back(), ']');
    EXPECT_EQ(frames_of(folder_.path("r.mp4")).size(), static_cast<std::size_t>(frames));
  }
}

TEST_F(Demo, ASignalEndsARunWhoseSourceIsBlocked) {
  // Nobody writes to the pipe. The second signal is the echo that timeout(1) sends.
  const Outcome run = run_in(folder_, "mkfifo log feed\n" + kDemo +
                                          "in.mp4 feed -out r.json -out_filename r.mp4 >log &\n"
                                          "{ sed -u '/file: feed/q'; kill $! $!; } <log\nwait $!");
  EXPECT_EQ(run.status, 128 + 15) << run.err;
  EXPECT_EQ(count(file("r.json"), "\"frame_id\""), 10);
  EXPECT_EQ(file("r.json").back(), ']');
  EXPECT_EQ(frames_of(folder_.path("r.mp4")).size(), 10U);
}

TEST_F(Demo, RecordingsOnAServerEndThoughTheyHoldNoLength) {
  ASSERT_EQ(run_in(folder_, "ffmpeg -v error -i in.mp4 -c:v mpeg2video in.ts -frames:v 1 in.jpg").status, 0);
  const CannedServer server([&](const std::string& path) {
    const std::string bytes = file(path == "/picture" ? "in.jpg" : "in.ts");
    return path == "/unsized.ts" ? unsized_reply("video/mp2t", bytes) : sized_reply("application/octet-stream", bytes);
  });
  const struct {
    const char* path;
    int least, most;
  } cases[] = {{"/sized", 10, 10}, {"/picture", 1, 1}, {"/unsized.ts", 1, 10}};
  for (const auto& c : cases) {
    const Outcome run = run_in(
        folder_, concat(kDirtyHeap, "env -u http_proxy timeout 60 ", kDemo, server.url(), c.path, " -stall_sec 60"));
    EXPECT_EQ(run.status, 0) << c.path << ": " << run.err;
    EXPECT_GE(count(run.out, "AVG_FPS"), c.least) << c.path;
    EXPECT_LE(count(run.out, "AVG_FPS"), c.most) << c.path;
  }
}

TEST_F(Demo, NoOutputReplacesAnInputOrAnotherOutput) {
  ffmpeg("-i in.mp4 -frames:v 3 -start_number 7 cam_%08d.jpg -frames:v 2 in_%08d.jpg");
  ffmpeg("-i in.mp4 -c:v libx264 list.mpd");
  folder_.write("list.txt", "ffconcat version 1.0\nfile in.mp4\n");
  const std::string before = shell("md5sum *");
  const struct {
    const char* why;
    std::string arguments;
  } cases[] = {{"numbered pictures", "in_%08d.jpg -prefix in"},
               {"a file by its URL", "file://" + folder_.path("in.mp4") + " -out_filename in.mp4"},
               {"the same in FFmpeg's short form", "file:in.mp4 -out_filename in.mp4"},
               {"an entry of a list", "list.txt -out_filename in.mp4"},
               {"a segment of a manifest", folder_.path("list.mpd") + " -json_file_output chunk-stream0-00001.m4s"},
               {"two outputs in one file", "in.mp4 -out x.csv -json_file_output ./x.csv"}};
  for (const auto& c : cases) {
    const Outcome run = demo(c.arguments);
    EXPECT_EQ(run.status, 1) << c.why << ": " << run.err;
    EXPECT_EQ(shell("md5sum *"), before) << c.why;
  }
  // The seventh frame would replace a picture that the first ones do not.
  const std::string pictures = shell("md5sum cam_*");
  EXPECT_EQ(demo("in.mp4 cam_%08d.jpg -prefix cam").status, 1);
  EXPECT_EQ(shell("md5sum cam_0000000[789].jpg"), pictures);
}

TEST_F(Demo, ARefusedLiveRunChangesNoFile) {
  SKIP_WITHOUT_FFMPEG();
  ffmpeg("-i in.mp4 -c:v mpeg2video in.ts");
  const CannedServer server([&](const std::string&) { return unsized_reply("video/mp2t", file("in.ts")); });
  const std::string url = server.url() + "/live ";
  for (const char* name : {"r.mp4", "r-1.mp4", "r-2.mp4", "r.jsonl", "r.csv"}) folder_.write(name, "old");
  const std::string before = shell("md5sum *");
  const struct {
    const char* why;
    const char* locked;
    std::string arguments;
    const char* words;
  } cases[] = {
      {"a log in use", "r.jsonl", "-out_filename r.mp4 -json_file_output new.json -out r.jsonl", "another run"},
      {"a log of another format", "in.ts", "-out_filename r.mp4 -out r.csv", "another format"},
      {"a log with no folder", "in.ts", "-out_filename r.mp4 -out no/r.csv", "create its folder"},
      {"a recording in use", "r.mp4", "-out_filename r.mp4 -out new.csv", "another run"},
      {"the second source's recording in use", "r-2.mp4", url + "-out_filename r.mp4", "another run"}};
  for (const auto& c : cases) {
    const Outcome run =
        run_in(folder_, concat("flock ", c.locked, " env -u http_proxy ", kDemo, url, c.arguments, " -reconnects 0"));
    EXPECT_EQ(run.status, 1) << c.why;
    EXPECT_TRUE(mentions(run.err, {c.words})) << c.why;
    ASSERT_EQ(shell("md5sum *"), before) << c.why;
  }
}

TEST_F(Demo, AnUnknownContainerIsRefusedBeforeAnyInputIsOpened) {
  const Outcome run = demo("absent.mp4 -out_filename r.xyz");
  EXPECT_EQ(run.status, 1);
  EXPECT_TRUE(mentions(run.err, {"r.xyz", "no known container"}));
  EXPECT_EQ(count(run.err, "absent"), 0);
}

TEST_F(Demo, ResultsOnStdoutAreAloneThere) {
  const Outcome run = demo("in.mp4 -out -");
  EXPECT_EQ(spots_in(run.out), spots(0, 10)) << run.out << run.err;
  EXPECT_EQ(demo("in.mp4 -out r.json").status, 0);
  EXPECT_EQ(shell(kDemo + "in.mp4 -out /dev/stdout | cat"), file("r.json"));
}

TEST_F(Demo, NoSlipOnTheCommandLineShowsAPassword) {
  // It is longer than what a message quotes of a word.
  const std::string url = "rtsp://admin:" + std::string(60, 'Z') + "@127.0.0.1/live";
  const std::string program = "'" DETECTOR_PROGRAM "' ";
  const std::string model = " spot.cfg spot.weights -device cpu ";
  const std::string slips[] = {program + url,
                               kDemo + "-i " + url,
                               kDemo + "--c=" + url,
                               kDemo + "-" + url,
                               kDemo + "in.mp4 -out " + url,
                               kDemo + "in.mp4 -out_filename " + url,
                               kDemo + "rtspsrc user-pw=ZZZZ ! appsink",
                               program + "demo spot.cfg 'rtspsrc user-pw=ZZZZ ! appsink'",
                               concat(program, "test", model, url),
                               concat(program, "dump -layers 0 -out d", model, url)};
  for (const std::string& line : slips) {
    const Outcome run = run_in(folder_, line);
    EXPECT_TRUE(mentions(run.err, {"error: "})) << line;
    EXPECT_EQ(count(run.out + run.err, "ZZ"), 0) << run.err;
  }
}

TEST_F(Demo, WorkersChangeNoResultAndCropsAreNamedByFrame) {
  ASSERT_EQ(demo("in.mp4 -out one.json").status, 0);
  const Outcome run = demo("in.mp4 -out three.json -workers 3 -save_crops -out_dir o");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(file("three.json"), file("one.json"));
  const Image crop = load_image(folder_.path("o/crops/spot/in_00000010_1.jpg"));
  EXPECT_EQ(std::pair(crop.width, crop.height), std::pair(16, 8));
  EXPECT_FALSE(is_drawn_on(crop));
}

TEST_F(Demo, TilesFindWhatTheWholeFrameMisses) {
  video::Writer writer(folder_.path("small.mp4"), {256, 256, 25});
  Image frame{256, 256, PixelFormat::bgr, std::vector<std::uint8_t>(256 * 256 * 3)};
  canvas_of(frame).fill(112, 112, 136, 136, {0, 255, 0});  // The whole frame is sampled at 109 and 146.
  writer.write(frame.view(), 0);
  writer.finish();
  EXPECT_EQ(count(demo("small.mp4").out, "spot:"), 0);
  EXPECT_GT(count(demo("small.mp4 -tile_size 64").out, "spot:"), 0);
}

TEST_F(Demo, EachInputHasItsOwnTracksAndCounts) {
  // A box four cells wide overlaps itself as it moves along the top row.
  std::string cfg = file("spot.cfg");
  folder_.write("spot.cfg", cfg.replace(cfg.find("anchors=1"), 9, "anchors=4"));
  write_spot_video(folder_.path("row.mp4"), 8);
  const Outcome run = demo("row.mp4 row.mp4 -count_line 0.5,1,0.5,0 -count_zone 0,0,0.3,0,0.3,1,0,1 -out r.jsonl");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(count(file("r.jsonl"), "\"track_id\":1"), 16) << file("r.jsonl");
  EXPECT_EQ(count(run.out, "Line 1"), 2) << run.out;
}

TEST_F(Demo, ReportsEveryFrameOfARealVideo) {
  SKIP_WITHOUT_SHARED_DATA();
  const Outcome run = demo(concat("'", shared_path("videos/car-detection.mp4"), "' -benchmark"));
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(count(run.out, "AVG_FPS"), 377);
}

#if DETECTOR_FFMPEG == 0 && DETECTOR_OPENCV == 0
TEST(DemoWithoutVideo, SaysWhatToRebuild) {
  const TempFolder folder;
  write_spot_model(folder);
  const Outcome run = run_in(folder, kDemo + "in.mp4");
  EXPECT_EQ(run.status, 1);
  EXPECT_TRUE(mentions(run.err, {"FFMPEG=0", "make FFMPEG=1"}));
}
#endif

}  // namespace
}  // namespace detector::test
