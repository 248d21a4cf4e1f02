#include "video/opencv/probe.h"

#include <chrono>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "video/opencv/hooks.h"

#if __has_include(<libavformat/avformat.h>)
#define DETECTOR_FFMPEG_HEADERS
extern "C" {
#include <libavformat/avformat.h>
}
#endif

namespace detector {
namespace {

std::int64_t now_ms() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(steady_clock::now().time_since_epoch()).count();
}

}  // namespace

void Probe::allow(int ms) { deadline_ms_ = ms > 0 ? now_ms() + ms : 0; }

void Probe::prepare_to_close() {
  constexpr int kGoodbyeMs = 200;
  allow(kGoodbyeMs);
  interrupted_ = false;
}

int Probe::gives_up(void* probe) {
  const Probe& self = *static_cast<const Probe*>(probe);
  const std::int64_t deadline_ms = self.deadline_ms_;
  return self.interrupted_ || (deadline_ms > 0 && now_ms() > deadline_ms) ? 1 : 0;
}

#ifdef DETECTOR_FFMPEG_HEADERS

#define FFMPEG(name) next_function<decltype(name)>(#name)

Probe::~Probe() {
  auto* input = static_cast<AVFormatContext*>(input_);
  if (input != nullptr) FFMPEG(avformat_close_input)(&input);
}

bool Probe::possible() {
  auto* version = FFMPEG(avformat_version);
  return version != nullptr && AV_VERSION_MAJOR(version()) == LIBAVFORMAT_VERSION_MAJOR &&
         is_hooked("avformat_open_input");
}

bool Probe::open(const char* name) {
  AVFormatContext* input = FFMPEG(avformat_alloc_context)();
  if (input == nullptr) return false;
  input->interrupt_callback = {gives_up, this};

  // The options are those that OpenCV would give.
  const char* chosen = std::getenv("OPENCV_FFMPEG_CAPTURE_OPTIONS");
  AVDictionary* options = nullptr;
  FFMPEG(av_dict_parse_string)(&options, chosen != nullptr ? chosen : "rtsp_flags;prefer_tcp", ";", "|", 0);
  const AVDictionaryEntry* forced = FFMPEG(av_dict_get)(options, "input_format", nullptr, 0);
  auto* format = forced != nullptr ? FFMPEG(av_find_input_format)(forced->value) : nullptr;

  FFMPEG(avformat_network_init)();
  const int failure = FFMPEG(avformat_open_input)(&input, name, format, &options);
  FFMPEG(av_dict_free)(&options);
  input_ = input;  // Null after a failure.
  return failure >= 0 && FFMPEG(avformat_find_stream_info)(input, nullptr) >= 0;
}

bool Probe::knows_size() const {
  const auto* input = static_cast<const AVFormatContext*>(input_);
  if (input == nullptr || input->pb == nullptr) return false;
  for (const std::string_view list : {"hls", "dash", "sdp"}) {  // The size would be that of the list.
    if (std::string_view(input->iformat->name).substr(0, list.size()) == list) return false;
  }
  constexpr std::int64_t kMadeUp = 2'000'000'000;  // Some live servers claim this much or more, for old players.
  const std::int64_t bytes = FFMPEG(avio_size)(input->pb);
  return bytes > 0 && (bytes < kMadeUp || input->pb->seekable != 0);
}

bool Probe::hand_over(void** context) {
  if (input_ == nullptr) return false;
  auto* unopened = static_cast<AVFormatContext*>(std::exchange(*context, std::exchange(input_, nullptr)));
  if (unopened == nullptr) return true;
  // OpenCV's note of a time-out is uninitialised until its callback has run, and it reads no frame while that is set.
  const AVIOInterruptCB& timer = unopened->interrupt_callback;
  if (timer.callback != nullptr) timer.callback(timer.opaque);
  FFMPEG(avformat_free_context)(unopened);
  return true;
}

#else

Probe::~Probe() = default;
bool Probe::possible() { return false; }
bool Probe::open(const char* /*name*/) { return false; }
bool Probe::knows_size() const { return false; }
bool Probe::hand_over(void** /*context*/) { return false; }

#endif

}  // namespace detector
