// OpenCV holds one lock for the whole process while FFmpeg connects and probes. A dead camera would so keep every other
// video from opening, and a written one from being checked. So that slow part is done here first, and OpenCV is handed
// the result through hooks.h. That needs FFmpeg's headers at build time; without them OpenCV does it all.
#pragma once

#include <atomic>
#include <cstdint>

namespace detector {

/// It must outlive the capture that takes its input.
class Probe {
 public:
  Probe() = default;
  Probe(const Probe&) = delete;
  Probe& operator=(const Probe&) = delete;
  ~Probe();

  static bool possible();

  /// Connects, and learns what the streams hold.
  bool open(const char* name);

  /// Whether the server has said how many bytes the video has. Ask before `hand_over`.
  bool knows_size() const;

  /// Frees OpenCV's unopened AVFormatContext and puts the probed one in its place. Returns false if there is none.
  bool hand_over(void** context);

  /// FFmpeg gives up any wait that lasts beyond that long from now; 0 is never.
  void allow(int ms);

  /// From any thread: makes it give up at once.
  void interrupt() { interrupted_ = true; }

  /// Leaves a moment to say goodbye to the server.
  void prepare_to_close();

 private:
  static int gives_up(void* probe);

  void* input_ = nullptr;
  std::atomic<std::int64_t> deadline_ms_{0};
  std::atomic<bool> interrupted_{false};
};

}  // namespace detector
