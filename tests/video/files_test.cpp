// Reading and writing video files. FFmpeg's own program makes the odd ones and is the judge.
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/random.h"
#include "base/text.h"
#include "video/container.h"
#include "video/fixtures.h"
#include "video/source.h"
#include "video/writer.h"

namespace detector::video {
namespace {

using namespace test;

struct Played {
  std::vector<Image> frames;
  double fps = 0;
  std::string error;
  std::string warnings;
};

Played play(const std::string& path) {
  Played played;
  played.error = error_of([&] {
    const auto source = open_video(path, [&](Severity, const std::string& line) { played.warnings += line; });
    played.fps = source->fps();
    for (Image image; source->read(image);) played.frames.push_back(image);
  });
  return played;
}

/// The share of values that differ by more than compression explains. A misplaced spot gives 1%.
double mismatch(const std::vector<std::uint8_t>& a, const std::vector<std::uint8_t>& b) {
  if (a.size() != b.size()) return 1;
  double count = 0;
  for (std::size_t index = 0; index < a.size(); ++index) count += std::abs(a[index] - b[index]) > 128 ? 1 : 0;
  return count / static_cast<double>(a.size());
}

class VideoFiles : public ::testing::Test {
 protected:
  void SetUp() override { SKIP_WITHOUT_OPENCV(); }

  void ffmpeg(const std::string& arguments) const {
    const Outcome outcome = run_in(folder_, "ffmpeg -v error -y " + arguments);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }

  TempFolder folder_;
};

TEST_F(VideoFiles, WhatIsWrittenComesBackAtItsRate) {
  const struct {
    const char* why;
    const char* name;
    double fps;
  } cases[] = {{"Darknet cuts this rate to 29", "ntsc.avi", 30000.0 / 1001},
               {"a rate that overflows MPEG-4's clock", "fast.mp4", 100.123},
               {"capitals, blanks and what looks like a protocol", "12:30 Cam.MKV", 12.5},
               {"film", "film.mov", 24000.0 / 1001}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.why);
    const Played played = play(write_spot_video(folder_.path(c.name), 14, c.fps));
    EXPECT_EQ(played.error + played.warnings, "(no error)");
    EXPECT_NEAR(played.fps, c.fps, c.fps * 1e-4);
    ASSERT_EQ(played.frames.size(), 14U);
    for (int index = 0; index < 14; ++index)
      EXPECT_LT(mismatch(played.frames[index].pixels, spot_frame(index).pixels), 0.002);
  }
  EXPECT_EQ(files_in(folder_).size(), std::size(cases));
}

TEST_F(VideoFiles, RotationTagsTurnTheWayFfmpegDoes) {
  std::string video = contents(write_spot_video(folder_.path("plain.mp4"), 2));
  const std::size_t matrix = video.find("tkhd") + 4 + 40;
  const struct {
    const char* why;
    int a, b;
  } cases[] = {{"a phone held upright", 0, 1}, {"upside down", -1, 0}, {"the other way", 0, -1}, {"no turn", 1, 0}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.why);
    for (const auto& [entry, value] : {std::pair{0, c.a}, {1, c.b}, {3, -c.b}, {4, c.a}})
      video.replace(matrix + 4 * entry, 2, {static_cast<char>(value < 0 ? -1 : 0), static_cast<char>(value)});
    const Played played = play(folder_.write("turned.mp4", video));
    ffmpeg("-i turned.mp4 -frames:v 1 -f rawvideo -pix_fmt bgr24 first.raw");
    const std::string expected = contents(folder_.path("first.raw"));
    ASSERT_EQ(played.frames.size(), 2U);
    EXPECT_EQ(played.frames[0].width, c.b != 0 ? kSpotHeight : kSpotWidth);
    EXPECT_LT(mismatch(played.frames[0].pixels, {expected.begin(), expected.end()}), 0.002);
  }
}

TEST_F(VideoFiles, HealthyOdditiesAreNoErrors) {
  const std::string plain = contents(write_spot_video(folder_.path("plain.mp4"), 30));
  folder_.write("trailer.mp4", plain + "a camera's own notes, after the last box");
  folder_.write("misnamed.avi", plain);
  ffmpeg(
      "-i plain.mp4 -f lavfi -t 3 -i anullsrc -c:v copy -c:a aac long-sound.mkv "
      "-map 0 -c copy -movflags frag_keyframe+empty_moov fragments.mp4 -map 0 -c:v mpeg2video stream.ts "
      "-map 0 -c:v ffv1 -pix_fmt gray grey.mkv -map 0 frame-%02d.bmp -map 0 -c copy -f matroska - >piped.mkv");
  for (const char* name : {"trailer.mp4", "misnamed.avi", "long-sound.mkv", "fragments.mp4", "stream.ts", "grey.mkv",
                           "frame-%02d.bmp", "piped.mkv"}) {
    const Played played = play(folder_.path(name));
    EXPECT_EQ(played.error + played.warnings, "(no error)") << name;
    EXPECT_EQ(played.frames.size(), 30U) << name;
  }
}

TEST_F(VideoFiles, BadOnesAreExplained) {
  const auto whole = [&](const char* name) { return contents(write_spot_video(folder_.path(name), 120)); };
  const auto cut = [](const std::string& bytes) { return bytes.substr(0, bytes.size() * 3 / 4); };
  const std::string mp4 = whole("whole.mp4");
  ffmpeg("-i whole.mp4 -f lavfi -t 0.2 -i anullsrc -map 0 -c copy -movflags faststart web.mp4 -map 1 sound.mp4");
  const std::size_t frame_bytes = mp4.rfind("moov");
  const struct {
    const char* why;
    const char* name;
    std::string bytes;
    const char* words;
    bool some_frames;
  } cases[] = {
      {"a download that never began", "empty.mp4", "", "the file is empty", false},
      {"a web page", "page.mp4", "<html>Not found</html>", "not a video", false},
      {"text, which FFmpeg would play", "notes.txt", std::string(9000, 'a'), "not a video", false},
      {"no picture", "silent.mp4", contents(folder_.path("sound.mp4")), "holds no video", false},
      {"the index is lost", "cut.mp4", cut(mp4), "cut short", false},
      {"the index comes first", "cut-web.mp4", cut(contents(folder_.path("web.mp4"))), "cut short", true},
      {"an AVI plays without its index", "cut.avi", cut(whole("whole.avi")), "cut short", true},
      {"so does Matroska", "cut.mkv", cut(whole("whole.mkv")), "cut short", true},
      {"a hole in the middle", "hole.mp4",
       std::string(mp4).replace(frame_bytes / 2, frame_bytes / 8, frame_bytes / 8, 0), "of its 120 frames", true}};
  for (const auto& c : cases) {
    const Played played = play(folder_.write(c.name, c.bytes));
    EXPECT_TRUE(mentions(played.error, {c.name, c.words})) << c.why;
    EXPECT_EQ(!played.frames.empty(), c.some_frames) << c.why;
  }
  EXPECT_LT(mismatch(play(folder_.path("hole.mp4")).frames.back().pixels, spot_frame(119).pixels), 0.002)
      << "the frames after a hole are read";
  EXPECT_TRUE(mentions(play(folder_.path("absent.mp4")).error, {"absent.mp4", "No such file"}));
  EXPECT_TRUE(mentions(play(folder_.path()).error, {"not a folder"}));
}

TEST_F(VideoFiles, AFailedWriteLeavesTheOldFile) {
  for (const char* name : {"out.mp4", "out.avi", "out.mkv"}) {
    const TempFolder folder;
    const auto size = static_cast<rlim_t>(contents(write_spot_video(folder.path(name), 60)).size());
    for (const rlim_t room : {size / 2, size - 10}) {
      folder.write(name, "old");
      rlimit limit{};
      getrlimit(RLIMIT_FSIZE, &limit);
      const rlimit full_disk{room, limit.rlim_max};
      const auto handler = std::signal(SIGXFSZ, SIG_IGN);
      setrlimit(RLIMIT_FSIZE, &full_disk);
      const std::string error = error_of([&] { write_spot_video(folder.path(name), 60); });
      setrlimit(RLIMIT_FSIZE, &limit);
      std::signal(SIGXFSZ, handler);
      EXPECT_TRUE(mentions(error, {name, "free some space"})) << room << " of " << size;
      EXPECT_EQ(contents(folder.path(name)), "old");
      EXPECT_EQ(files_in(folder).size(), 1U);
    }
  }
}

TEST_F(VideoFiles, UnwritablePlacesAreExplained) {
  EXPECT_TRUE(mentions(error_of([&] { write_spot_video(folder_.path("no/out.mp4"), 1); }), {"create its folder"}));
  EXPECT_TRUE(mentions(error_of([&] { write_spot_video(folder_.path("out.xyz"), 1); }), {"out.xyz", ".mp4"}));
  EXPECT_TRUE(mentions(error_of([&] { write_spot_video(folder_.path(), 1); }), {"not a regular file"}));
  EXPECT_TRUE(files_in(folder_).empty());
}

TEST_F(VideoFiles, NoDamageLeadsTheInspectionAstray) {
  Random random(7);
  for (const char* name : {"a.mp4", "a.avi", "a.mkv"}) {
    const std::string whole = contents(write_spot_video(folder_.path(name), 2));
    EXPECT_EQ(inspect_container(whole).declared_bytes, whole.size()) << name;
    for (int round = 0; round < 2000; ++round) {
      // Exactly as long as it says, so that a sanitizer sees a read past the end.
      std::vector<char> bytes(whole.begin(), whole.begin() + random.integer(1, static_cast<int>(whole.size())));
      for (int hit = 0; hit < 8; ++hit) bytes[random.next() % bytes.size()] = random.one_of<char>({0, 1, 8, '\xFF'});
      EXPECT_EQ(inspect_container({bytes.data(), bytes.size()}).clockwise.value_or(0) % 90, 0);
    }
  }
}

TEST(VideoNames, TellRecordingsFromCameras) {
  const struct {
    const char* name;
    bool ends, recorded;
  } cases[] = {{"road.mp4", true, true},
               {"filesrc location=a.h264 ! decodebin ! appsink", true, true},
               {"videotestsrc num-buffers=5 ! appsink", true, true},
               {"splitmuxsrc location=a*.mp4 ! decodebin ! appsink", true, true},
               {"/dev/v4l/by-id/unplugged", false, false},
               {"https://host/Road.MP4?expires=1.5", false, true},
               {"rtsp://camera/live.mp4", false, false},
               {"http://camera/video.mjpg", false, false},
               {"nvarguscamerasrc ! nvvidconv ! appsink", false, false}};
  for (const auto& c : cases) {
    EXPECT_EQ(has_an_end(c.name), c.ends) << c.name;
    EXPECT_EQ(looks_recorded(c.name), c.recorded) << c.name;
  }
}

}  // namespace
}  // namespace detector::video
