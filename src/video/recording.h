// The drawn video of a source: one file, or segments of which only the newest are kept.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/output_guard.h"
#include "video/frame.h"
#include "video/writer.h"

namespace detector::video {

/// 0 stands for one file, and for no limit.
struct SegmentOptions {
  double length_ms = 0;
  int most_files = 0;
  double most_bytes = 0;
};

/// Throws an Error if the video cannot be written, or if another run is writing it.
void check_recording(const std::string& path, const SegmentOptions& options);

/// The segments of NAME.EXT are NAME_000001_20260301T093000Z.EXT and so on: a number that goes on from those of earlier
/// runs, and the time at which each began. Only regular files of just that form are ever deleted, never the newest, and
/// none that `guard` protects. Methods throw Error.
class Recording {
 public:
  Recording(std::string path, VideoFormat format, bool live, const SegmentOptions& options,
            const io::OutputGuard& guard, LogSink log);

  /// As those of Writer.
  void write(const Frame& frame, const std::vector<Sound>& sounds);
  void end_clip(const std::vector<Sound>& sounds);
  void finish();

 private:
  void open(double unix_ms);
  void delete_oldest() const;

  const std::string path_;
  const VideoFormat format_;
  const bool live_;
  const SegmentOptions options_;
  const io::OutputGuard& guard_;
  const LogSink log_;
  std::optional<Writer> writer_;
  std::int64_t number_ = 0;        // Of the current segment.
  double recorded_ms_ = 0;         // Of all segments, up to the latest frame.
  double cut_ms_ = 0;              // Where the next segment starts.
  std::optional<double> last_ms_;  // On the clock of the current clip.
};

}  // namespace detector::video
