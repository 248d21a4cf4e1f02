#include "video/opencv/hooks.h"

#include <cstdint>

namespace detector {
namespace {

thread_local GStreamerPipeline* opening_pipeline = nullptr;
thread_local Probe* opening_probe = nullptr;
thread_local void* probed_input = nullptr;
thread_local int most_threads = 0;

void stop_element(void* element, void* /*data*/) {
  constexpr int kNullState = 1;  // GST_STATE_NULL
  next_function<int(void*, int)>("gst_element_set_state")(element, kNullState);
}

void limit_threads(void* codec_context) {
  auto* get = next_function<int(void*, const char*, int, std::int64_t*)>("av_opt_get_int");
  auto* set = next_function<int(void*, const char*, std::int64_t, int)>("av_opt_set_int");
  std::int64_t threads = 0;  // FFmpeg's word for one for each core.
  if (get(codec_context, "threads", 0, &threads) >= 0 && (threads == 0 || threads > most_threads))
    set(codec_context, "threads", most_threads, 0);
}

}  // namespace

GStreamerPipeline::~GStreamerPipeline() {
  if (element_ == nullptr) return;
  stop_element(element_, nullptr);  // OpenCV leaves one running if it fails to start.
  next_function<void(void*)>("gst_object_unref")(element_);
}

void GStreamerPipeline::hold(void* element) {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (element_ == nullptr) element_ = next_function<void*(void*)>("gst_object_ref")(element);
}

void GStreamerPipeline::stop_soon() {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (element_ == nullptr) return;
  using CallAsync = void(void*, decltype(&stop_element), void*, void (*)(void*));
  next_function<CallAsync>("gst_element_call_async")(element_, stop_element, nullptr, nullptr);
}

OpeningScope::OpeningScope(Probe& probe, GStreamerPipeline& pipeline, int most_decoder_threads) {
  opening_probe = &probe;
  opening_pipeline = &pipeline;
  most_threads = most_decoder_threads;
}

OpeningScope::~OpeningScope() {
  opening_probe = nullptr;
  probed_input = nullptr;
  opening_pipeline = nullptr;
  most_threads = 0;
}

}  // namespace detector

// Weak, so that a library that is linked statically takes their place.
extern "C" __attribute__((weak, visibility("default"))) int avcodec_open2(void* context, const void* codec,
                                                                          void* options) {
  using namespace detector;
  if (most_threads > 0) limit_threads(context);
  return next_function<int(void*, const void*, void*)>("avcodec_open2")(context, codec, options);
}

extern "C" __attribute__((weak, visibility("default"))) void* gst_parse_launch(const char* description, void* error) {
  using namespace detector;
  void* element = next_function<void*(const char*, void*)>("gst_parse_launch")(description, error);
  if (element != nullptr && opening_pipeline != nullptr) opening_pipeline->hold(element);
  return element;
}

extern "C" __attribute__((weak, visibility("default"))) int avformat_open_input(void** input, const char* url,
                                                                                const void* format, void* options) {
  using namespace detector;
  if (opening_probe == nullptr || !opening_probe->hand_over(input))
    return next_function<int(void**, const char*, const void*, void*)>("avformat_open_input")(input, url, format,
                                                                                              options);
  probed_input = *input;
  return 0;
}

extern "C" __attribute__((weak, visibility("default"))) int avformat_find_stream_info(void* input, void* options) {
  using namespace detector;
  return input == probed_input ? 0 : next_function<int(void*, void*)>("avformat_find_stream_info")(input, options);
}
