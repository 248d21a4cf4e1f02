#include "video/opencv/probe.h"

#include <chrono>
#include <cstdlib>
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

void* Probe::release() { return std::exchange(input_, nullptr); }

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
  FFMPEG(av_dict_parse_string)(&options, chosen != nullptr ? chosen : "rtsp_transport;tcp", ";", "|", 0);
  const AVDictionaryEntry* forced = FFMPEG(av_dict_get)(options, "input_format", nullptr, 0);
  auto* format = forced != nullptr ? FFMPEG(av_find_input_format)(forced->value) : nullptr;

  FFMPEG(avformat_network_init)();
  const int failure = FFMPEG(avformat_open_input)(&input, name, format, &options);
  FFMPEG(av_dict_free)(&options);
  input_ = input;  // Null after a failure.
  return failure >= 0 && FFMPEG(avformat_find_stream_info)(input, nullptr) >= 0;
}

#else

Probe::~Probe() = default;
bool Probe::possible() { return false; }
bool Probe::open(const char* /*name*/) { return false; }

#endif

}  // namespace detector
