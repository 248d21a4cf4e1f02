// Sources that are not files: pipes, servers on loopback and RTP.
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>

#include "base/text.h"
#include "video/canned_server.h"
#include "video/fixtures.h"

namespace detector::test {
namespace {

/// One that was free a moment ago. RTCP takes the next.
int free_udp_port() {
  const Descriptor probe(socket(AF_INET, SOCK_DGRAM, 0));
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  EXPECT_EQ(bind(probe.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  getsockname(probe.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin_port);
}

class Streams : public VideoTest {
 protected:
  void SetUp() override { SKIP_WITHOUT_FFMPEG(); }

  /// Lines of a script. After them an RTP camera, cam.sdp, sends spots until the script ends.
  std::string with_camera() const {
    return concat("ffmpeg -v error -re -stream_loop -1 ", input_,
                  "-c:v libx264 -tune zerolatency -g 5 -pix_fmt yuv420p -x264-params repeat-headers=1 -t 100 -f rtp "
                  "-sdp_file cam.sdp rtp://127.0.0.1:",
                  free_udp_port(), " &\n", "trap \"kill $!\" EXIT\n",
                  "await() { for _ in {1..6000}; do eval \"$1\" && return; sleep 0.01; done; exit 99; }\n"
                  "await '[ -s cam.sdp ]'\n");
  }

  const std::string input_ = spot_input(folder_);
};

TEST_F(Streams, ARecordingThatIsCutShortGivesItsFramesAndThenFails) {
  ffmpeg(input_ + "-c:v mjpeg in.avi -c:v mpeg4 -movflags faststart in.mp4 -c:v mpeg4 in.mkv");
  const CannedServer server([&](const std::string& path) {
    // The head of a "broken" reply promises the whole file. A "short" one is a whole copy of a file that was cut.
    const std::string whole = file(path.substr(path.rfind('/') + 1));
    const std::size_t lost = whole.size() / 4;
    const bool broken = path.rfind("/broken", 0) == 0;
    const std::string reply = sized_reply("video/any", whole.substr(0, whole.size() - !broken * lost));
    return reply.substr(0, reply.size() - broken * lost);
  });
  const std::string fetch = concat("env -u http_proxy timeout 60 ", kDemo, "-out r.jsonl ", server.url());
  for (const std::string name : {"in.avi", "in.mp4", "in.mkv"}) {
    const std::string piped =
        concat("head -c ", file(name).size() * 3 / 4, " ", name, " | ", kDemo, "-out r.jsonl /dev/stdin");
    for (const std::string& script : {fetch + "/broken/" += name, fetch + "/short/" += name, piped}) {
      SCOPED_TRACE(script);
      const Outcome run = run_in(folder_, "rm -f r.jsonl\n" + script);
      EXPECT_EQ(run.status, 1);
      EXPECT_TRUE(mentions(run.err, {"cut short"}));
      std::vector<int> found = spots_in(file("r.jsonl"));
      EXPECT_GT(found.size(), 30U);
      found.resize(30);
      EXPECT_EQ(found, spots(0, 30));
    }
    EXPECT_EQ(run_in(folder_, concat("cat ", name, " | ", kDemo, "/dev/stdin")).status, 0) << name;
  }
}

TEST_F(Streams, AnMp4WithItsIndexLastCannotBePiped) {
  ffmpeg(input_ + "-s 640x480 -c:v mjpeg -q:v 1 in.mp4");
  EXPECT_TRUE(mentions(run_in(folder_, "cat in.mp4 | " + kDemo + "/dev/stdin").err, {"save it to a file first"}));
}

TEST_F(Streams, NoFileButAnSdpOpensTheNetwork) {
  std::atomic<int> requests{0};
  const CannedServer server([&](const std::string&) { return ++requests, std::string(); });
  const std::string url = server.url() + "/a.ts";
  const std::string playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n" + url + "\n#EXT-X-ENDLIST\n";
  const std::string sdp =
      concat("v=0\nc=IN IP4 127.0.0.1\nm=video ", free_udp_port(), " RTP/AVP 96\n", "a=rtpmap:96 H264/90000\n");
  const std::string dash = R"(<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><Period><AdaptationSet>)"
                           R"(<Representation mimeType="video/mp4"><BaseURL>)" +
                           url + "</BaseURL></Representation></AdaptationSet></Period></MPD>";
  const std::pair<const char*, std::string> files[] = {
      {"list.m3u8", playlist}, {"list.mp4", playlist},
      {"list.sdp", playlist},  {"script.txt", "ffconcat version 1.0\nfile " + url + "\n"},
      {"sdp.mp4", sdp},        {"dash.mpd", dash}};
  for (const auto& [name, text] : files) {
    folder_.write(name, text);
    const Outcome run = run_in(folder_, concat("env -u http_proxy timeout 60 ", kDemo, name));
    EXPECT_EQ(run.status, 1) << name << ": " << run.err;
    EXPECT_EQ(requests, 0) << name;
  }
  EXPECT_TRUE(mentions(demo("sdp.mp4").err, {"only an .sdp file"}));
  run_in(folder_, concat("env -u http_proxy timeout 60 ", kDemo, url));
  EXPECT_GT(requests, 0) << "the server counts";
}

TEST_F(Streams, ACamerasLogGoesOnAfterARestartAndHasOneWriter) {
  const std::string logging = kDemo + "cam.sdp -out log.jsonl ";
  const std::string out =
      shell(concat(with_camera(), logging, "-time_limit_sec 0.2 >/dev/null\n", "cp log.jsonl first.jsonl\n", logging,
                   ">/dev/null & run=$!\n", "await '! cmp -s log.jsonl first.jsonl'\n", "ffmpeg -v error ", input_,
                   "-frames:v 1 a.mp4\n", "sed 's/^m=video [0-9]*/m=video ", free_udp_port(), "/' cam.sdp >other.sdp\n",
                   "timeout 60 ", kDemo, "a.mp4 other.sdp -out log.jsonl 2>&1 >/dev/null || echo status $?\n",
                   "kill $run; wait $run || true\n"));
  EXPECT_TRUE(mentions(out, {"log.jsonl", "status 1"}));
  const std::string first = file("first.jsonl"), log = file("log.jsonl");
  ASSERT_FALSE(first.empty());
  EXPECT_EQ(log.substr(0, first.size()), first);
  EXPECT_EQ(count(log, "a.mp4"), 0);
  const std::vector<int> found = spots_in(log);
  EXPECT_EQ(std::count(found.begin(), found.end(), -1), 0) << log;
}

TEST_F(Streams, ALiveRecordingPlaysAfterAKill) {
  const std::string names[] = {"r.mp4", is_writable(".webm") ? "r.webm" : "r.mkv"};
  std::string script = with_camera();
  for (const std::string& name : names) {
    script += concat(kDemo, "cam.sdp -dontdraw_bbox -out_filename ", name, " >", name, ".log & run=$!\n",
                     "await '[ $(grep -c AVG_FPS ", name, ".log) -ge 40 ]'\n", "kill -9 $run; wait $run || true\n");
  }
  shell(script + "cp r.mp4 killed.mp4\n" + kDemo + "cam.sdp -out_filename r.mp4 -time_limit_sec 0.1");
  EXPECT_EQ(file("r.old.mp4"), file("killed.mp4")) << "a restart keeps it";
  shell("mv killed.mp4 r.mp4");
  for (const std::string& name : names) {
    const Outcome run = demo(name + " -out r.jsonl");
    EXPECT_EQ(run.status, 0) << run.err;
    const std::vector<int> found = spots_in(file("r.jsonl"));
    // The second that was under way is lost.
    EXPECT_GE(static_cast<int>(found.size()), count(file(name + ".log"), "AVG_FPS") - 28) << name;
    EXPECT_EQ(std::count(found.begin(), found.end(), -1), 0) << name;
  }
}

}  // namespace
}  // namespace detector::test
