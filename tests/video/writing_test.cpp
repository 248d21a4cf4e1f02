// Writing video files.
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <optional>

#include "base/text.h"
#include "video/canned_server.h"
#include "video/fixtures.h"
#include "video/opencv_encoder.h"
#include "video/sound.h"
#include "video/writer.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

namespace detector::video {
namespace {

using namespace test;

class Writing : public VideoTest {
 protected:
  void SetUp() override { SKIP_WITHOUT_VIDEO(); }

  /// The seconds from the first frame at which the sound turns loud, and then quiet again.
  std::vector<double> sound_edges(const std::string& name) const {
    const std::string bytes = ffmpeg("-copyts -i " + name + " -af aresample=8000:async=1:first_pts=0 -ac 1 -f s16le -");
    const double start = std::stod(ffprobe("-select_streams v -show_entries frame=best_effort_timestamp_time " + name));
    std::vector<std::int16_t> samples(bytes.size() / 2);
    std::memcpy(samples.data(), bytes.data(), 2 * samples.size());
    std::vector<double> edges;
    constexpr std::size_t kWindow = 40;
    for (std::size_t at = 0; at + kWindow <= samples.size(); at += kWindow) {
      const bool loud = *std::max_element(&samples[at], &samples[at] + kWindow) > 1500;
      if (loud != (edges.size() % 2 == 1)) edges.push_back(static_cast<double>(at) / 8000 - start);
    }
    return edges;
  }

  void expect_edges(const std::string& name, const std::vector<double>& expected, double tolerance = 0.06) const {
    const std::vector<double> edges = sound_edges(name);
    ASSERT_EQ(edges.size(), expected.size()) << testing::PrintToString(edges);
    for (std::size_t index = 0; index < edges.size(); ++index) EXPECT_NEAR(edges[index], expected[index], tolerance);
  }

  double length_of(const std::string& name) const {
    return std::stod(ffprobe("-show_entries format=duration " + name));
  }

  /// 32 s of frames, with a tone from 3 s to 7 s and from 28 s to 30 s.
  std::string two_tones(int rate = 48'000) const {
    return concat("-stream_loop 4 ", spot_input(folder_, 10),
                  "-f lavfi -i 'aevalsrc=0.3*sin(5000*t)*(between(t\\,3\\,7)+between(t\\,28\\,30)):d=32:s=", rate,
                  "' ");
  }

  /// Moves the timestamps of the sound that in.ts has from `from` to `to` seconds, and leaves its packets in place.
  void shift_sound(double from, double to, double by) const {
    std::string bytes = file("in.ts");
    std::optional<std::int64_t> start;
    for (std::size_t packet = 0; packet < bytes.size(); packet += 188) {
      const std::size_t header = bytes.substr(packet, 188).find(std::string("\0\0\1\xC0", 4));
      if (header == std::string::npos || (bytes[packet + 1] & 0x40) == 0) continue;
      // A PES header's timestamp has 33 bits in five bytes, between marker bits.
      auto* field = reinterpret_cast<std::uint8_t*>(&bytes[packet + header + 9]);
      const struct { int shift, mask; } parts[] = {{29, 0x0E}, {22, 0xFF}, {14, 0xFE}, {7, 0xFF}, {-1, 0xFE}};
      std::int64_t stamp = 0;
      for (int at = 0; at < 5; ++at) stamp |= std::int64_t{field[at] & parts[at].mask} << (parts[at].shift + 1) >> 1;
      start = start.value_or(stamp);
      const double seconds = static_cast<double>(stamp - *start) / 90'000;
      if (seconds < from || seconds >= to) continue;
      stamp += static_cast<std::int64_t>(by * 90'000);
      for (int at = 0; at < 5; ++at)
        field[at] = (field[at] & ~parts[at].mask) | (stamp << 1 >> (parts[at].shift + 1) & parts[at].mask);
    }
    folder_.write("shifted.ts", bytes);
  }
};

TEST_F(Writing, WhatIsWrittenComesBackAtItsRate) {
  const struct {
    const char* why;
    const char* name;
    double fps;
  } cases[] = {{"Darknet cuts this rate to 29", "ntsc.avi", 30000.0 / 1001},
               {"a rate that overflows MPEG-4's clock", "fast.mp4", 100.123},
               {"capitals, blanks and what looks like a protocol", "12:30 Cam.MKV", 12.5},
               {"film", "film.mov", 24000.0 / 1001}};
  const TempFolder folder;
  for (const auto& c : cases) {
    SCOPED_TRACE(c.why);
    const Played played = play(write_spot_video(folder.path(c.name), 14, c.fps));
    EXPECT_EQ(played.error + played.warnings, "(no error)");
    EXPECT_NEAR(played.fps, c.fps, c.fps * 1e-4);
    ASSERT_EQ(played.frames.size(), 14U);
    for (int index = 0; index < 14; ++index)
      EXPECT_LT(mismatch(played.frames[index].pixels, spot_frame(index).pixels), 0.002);
  }
  EXPECT_EQ(files_in(folder).size(), std::size(cases));
}

TEST_F(Writing, ADrawnVideoHasTheSourcesSoundTimingAndShape) {
  SKIP_WITHOUT_FFMPEG();
  // The frames pause for 2 s, and a tone sounds from 1 s to 3 s. It outlasts them.
  ffmpeg(spot_input(folder_) +
         "-f lavfi -i 'aevalsrc=0.3*sin(5000*t)*between(t\\,1\\,3):s=44100:d=5' "
         "-vf 'setpts=PTS+gte(N\\,20)*2/TB,setsar=4/3' -fps_mode passthrough -c:v ffv1 -c:a pcm_s16le in.mkv");
  const struct {
    const char* name;
    const char* codecs;
  } cases[] = {{"r.mp4", "h264,yuv420p\naac\n"},
               {"r.mov", "h264,yuv420p\naac\n"},
               {"r.mkv", "h264,yuv420p\naac\n"},
               {"r.webm", "vp9,yuv420p\nopus\n"},
               {"r.avi", "h264,yuv420p\nmp3\n"}};
  for (const auto& c : cases) {
    if (!is_writable(c.name)) continue;
    SCOPED_TRACE(c.name);
    const Outcome run = demo(concat("in.mkv -out_filename ", c.name));
    ASSERT_EQ(concat(run.status, run.err), "0");
    EXPECT_EQ(ffprobe(concat("-show_entries stream=codec_name,pix_fmt ", c.name)), c.codecs);
    const Played played = play(folder_.path(c.name));
    EXPECT_EQ(played.error + played.warnings, "(no error)");
    EXPECT_NEAR(played.pixel_aspect, 4.0 / 3, 0.01);
    ASSERT_EQ(played.times_ms.size(), 64U);
    for (int index = 0; index < 64; ++index) EXPECT_NEAR(played.times_ms[index], index * 40 + (index >= 20) * 2000, 1);
    const std::vector<double> edges = sound_edges(c.name);
    ASSERT_EQ(edges.size(), 2U);
    EXPECT_NEAR(edges[0], 1, 0.04);
    EXPECT_NEAR(edges[1], 3, 0.04);
    EXPECT_NEAR(std::stod(ffprobe(concat("-show_entries format=duration ", c.name))), 5, 0.5);
  }
  EXPECT_LT(file("r.mp4").find("moov"), file("r.mp4").find("mdat")) << "a browser needs the index first";
}

TEST_F(Writing, SoundStaysWithItsFramesAcrossSeveralInputs) {
  SKIP_WITHOUT_FFMPEG();
  ffmpeg(spot_input(folder_) +
         "-f lavfi -i 'aevalsrc=0.3*sin(5000*t)*between(t\\,0.4\\,0.8):s=16000:d=1' "
         "-t 1 -c:a pcm_s16le a.mkv -t 2 -an silent.mp4 -t 1 -ar 44100 -ac 2 b.mp4");
  ASSERT_EQ(demo("a.mkv silent.mp4 b.mp4 -out_filename r.mp4").status, 0);
  expect_edges("r.mp4", {0.4, 0.8, 3.4, 3.8}, 0.04);
}

TEST_F(Writing, SoundStaysWithItsFramesWhereItsTimestampsJump) {
  SKIP_WITHOUT_FFMPEG();
  ffmpeg(two_tones() + "-c:v mpeg2video -c:a mp2 -output_ts_offset 9000 in.ts");
  const struct {
    const char* why;
    double from, to, by;
    double tolerance;
  } cases[] = {{"one far ahead", 5, 5.1, 745, 0.06},
               {"one a little ahead", 5, 5.1, 0.7, 0.06},
               {"one behind", 5, 5.1, -3, 0.06},
               {"the first", 0, 0.01, -745, 0.06},
               {"the last", 31.8, 99, 745, 0.06},
               {"a stretch", 4, 20, 745, 0.06},
               {"a clock that is set forward", 5, 99, 745, 0.06},
               {"a clock that is set back", 5, 99, -745, 0.06},
               {"a clock of its own, ahead", 0, 99, 7200, 0.6},
               {"a clock of its own, behind", 0, 99, -7200, 0.6}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.why);
    shift_sound(c.from, c.to, c.by);
    const Outcome run = demo("shifted.ts -out_filename r.mkv");
    ASSERT_EQ(run.status, 0) << run.err;
    ASSERT_NEAR(length_of("r.mkv"), 32, 1);
    expect_edges("r.mkv", {3, 7, 28, 30}, c.tolerance);
  }
}

TEST_F(Writing, GapsInTheSoundAndPausesOfThePictureAreKept) {
  SKIP_WITHOUT_FFMPEG();
  const std::string gap = "-af 'aselect=not(between(t\\,9\\,26))' ";
  const struct {
    const char* why;
    std::string filters;
    double first_frame;
  } cases[] = {{"a gap", gap, 0},
               {"a pause", "-vf 'select=not(between(t\\,2\\,29))'", 0},
               {"both at once", gap + "-vf 'select=not(between(t\\,9\\,26))'", 0},
               {"a gap within a pause", gap + "-vf 'select=not(between(t\\,2\\,31))'", 0},
               {"a gap after the last frame", gap + "-vf 'select=lt(t\\,2)'", 0},
               {"sound long before the first frame", "-vf 'select=gte(t\\,20)'", 20}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.why);
    ffmpeg(two_tones() + c.filters + " -fps_mode passthrough -max_interleave_delta 0 -c:v ffv1 -c:a pcm_s16le in.mkv");
    ASSERT_EQ(demo("in.mkv -out_filename r.mkv").status, 0);
    expect_edges("r.mkv", {3 - c.first_frame, 7 - c.first_frame, 28 - c.first_frame, 30 - c.first_frame});
  }
}

TEST_F(Writing, SoundThatAnEditCutsAwayDelaysNoFrame) {
  SKIP_WITHOUT_FFMPEG();
  // At this rate, the packet in which the cut falls begins 120 ms before it.
  ffmpeg(two_tones(8000) + "-g 100 -sc_threshold 0 -pix_fmt yuv420p whole.mp4");
  ffmpeg("-ss 27 -i whole.mp4 -c copy in.mp4");
  for (const std::string name : {"r.mp4", "r.mkv", "r.webm"}) {
    if (!is_writable(name)) continue;
    SCOPED_TRACE(name);
    ASSERT_EQ(demo("in.mp4 in.mp4 -out_filename " + name).status, 0);
    EXPECT_LT(std::stod(ffprobe("-select_streams v -show_entries packet=pts_time " + name)), 0.05);
    expect_edges(name, {1, 3, 6, 8});
  }
}

TEST_F(Writing, ALiveSourceWhoseSoundHasAClockOfItsOwnIsHeard) {
  SKIP_WITHOUT_FFMPEG();
  ffmpeg(two_tones() + "-c:v mpeg2video -c:a mp2 in.ts");
  shift_sound(0, 99, 7200);
  const CannedServer server([&](const std::string&) { return unsized_reply("video/mp2t", file("shifted.ts")); });
  const Outcome run =
      run_in(folder_, concat("env -u http_proxy ", kDemo, server.url(), "/live -reconnects 0 -out_filename r.mkv"));
  ASSERT_EQ(run.status, 0) << run.err;
  // The first frames may be dropped, so only the distances are known.
  const std::vector<double> edges = sound_edges("r.mkv");
  ASSERT_GE(edges.size(), 2U);
  EXPECT_NEAR(edges.back() - edges[edges.size() - 2], 2, 0.06);
  EXPECT_LT(edges.back(), 31);
}

TEST(SoundQueue, ALiveOneKeepsOnlyWhatIsDueFirst) {
  std::vector<Sound> sounds(100'000);
  for (std::size_t index = 0; index < sounds.size(); ++index) sounds[index].time_ms = static_cast<double>(index);
  SoundQueue queue;
  queue.put(nullptr, sounds);
  queue.drop_excess();
  EXPECT_EQ(queue.take_until(1000).size(), 1000U);
  EXPECT_LT(queue.take_until(1e9).size(), 20'000U);
}

TEST_F(Writing, AFullDiskLeavesTheOldFileAndWhatWasRecorded) {
  SKIP_WITHOUT_FFMPEG();
  for (const std::string extension : {".mp4", ".avi", ".mkv", ".webm"}) {
    if (!is_writable(extension)) continue;
    SCOPED_TRACE(extension);
    const TempFolder folder;
    const std::string path = folder.path("out" + extension);
    const auto size = static_cast<rlim_t>(contents(write_spot_video(path, 200)).size());
    folder.write("out" + extension, "old");
    rlimit limit{};
    getrlimit(RLIMIT_FSIZE, &limit);
    const rlimit full_disk{size * 2 / 3, limit.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &full_disk);
    // It would take days to write them all, so the failure must come at once.
    const std::string error = error_of([&] { write_spot_video(path, 1 << 30); });
    setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, handler);
    EXPECT_TRUE(mentions(error, {"free some space", "out.part"}));
    EXPECT_EQ(contents(path), "old");
    const Played played = play(folder.path("out.part" + extension));
    EXPECT_EQ(played.error + played.warnings, "(no error)");
    ASSERT_GE(played.frames.size(), 50U);
    const int last = static_cast<int>(played.frames.size()) - 1;
    EXPECT_LT(mismatch(played.frames[last].pixels, spot_frame(last).pixels), 0.002);
  }
}

TEST_F(Writing, UnwritablePlacesAreExplained) {
  const TempFolder folder;
  EXPECT_TRUE(mentions(error_of([&] { write_spot_video(folder.path("no/out.mp4"), 1); }), {"create its folder"}));
  EXPECT_TRUE(mentions(error_of([&] { write_spot_video(folder.path("out.xyz"), 1); }), {"out.xyz", ".mp4"}));
  EXPECT_TRUE(mentions(error_of([&] { write_spot_video(folder.path(), 1); }), {"not a regular file"}));
  EXPECT_TRUE(files_in(folder).empty());
}

TEST_F(Writing, BlamesTheSizeForFramesThatTheCodecCannotHold) {
  const TempFolder place;
  const auto expect_size_blamed = [](const std::string& message, const char* size) {
    EXPECT_TRUE(mentions(message, {size, "scale the source down"}));
    EXPECT_FALSE(mentions(message, {"space"})) << message;
  };
  {
#ifdef __SANITIZE_ADDRESS__
    const __lsan::ScopedDisabler unwatched;  // x264 leaks its copy of the settings when it refuses them.
#endif
    expect_size_blamed(error_of([&] { Writer(place.path("a.mp4"), {70'000, 16, 25}, false, {}); }), "70000x16");
  }
  if (DETECTOR_OPENCV == 0) return;
  const EncoderSettings settings{place.write("b.mp4", ""), "b.mp4", Container::mp4, {9000, 16, 25}, {}};
  expect_size_blamed(error_of([&] { opencv_encoder(settings); }), "9000x16");
}

}  // namespace
}  // namespace detector::video
