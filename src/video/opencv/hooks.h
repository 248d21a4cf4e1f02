// What OpenCV keeps to itself: FFmpeg's input, the number of its decoding threads, and GStreamer's pipeline. The module
// stands before those libraries in the search for symbols, so it sees OpenCV's calls to them. Where it does not, as
// with an OpenCV that loads them as plug-ins, all of this does nothing.
#pragma once

#include <dlfcn.h>

#include <mutex>

#include "video/opencv/probe.h"

namespace detector {

/// The library's own, past any hook. Null if OpenCV is not linked to that library.
template <class Function>
Function* next_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

inline bool is_hooked(const char* name) { return dlsym(RTLD_DEFAULT, name) != dlsym(RTLD_NEXT, name); }

/// Any thread may call it.
class GStreamerPipeline {
 public:
  GStreamerPipeline() = default;
  GStreamerPipeline(const GStreamerPipeline&) = delete;
  GStreamerPipeline& operator=(const GStreamerPipeline&) = delete;
  ~GStreamerPipeline();

  void hold(void* element);

  /// OpenCV waits without a limit for a pipeline's next frame. This ends that wait, and frees the camera or the port.
  void stop_soon();

 private:
  std::mutex mutex_;
  void* element_ = nullptr;
};

/// Applies to what this thread opens while it exists. A `most_decoder_threads` of 0 is no limit.
class OpeningScope {
 public:
  OpeningScope(Probe& probe, GStreamerPipeline& pipeline, int most_decoder_threads);
  OpeningScope(const OpeningScope&) = delete;
  OpeningScope& operator=(const OpeningScope&) = delete;
  ~OpeningScope();
};

}  // namespace detector
