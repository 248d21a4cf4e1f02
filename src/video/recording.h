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

/// Throws an Error if the video cannot be written, if another run is writing it, or if its segments are a live source's
/// and this one cannot be `live`.
void check_recording(const std::string& path, const SegmentOptions& options, bool live);

/// 0 unless `name` is that of one of the segments of `path`, or of the draft of one.
std::int64_t segment_number(const std::string& path, const std::string& name);

/// Applies the limits, and leaves room for `coming` more files.
void delete_old_segments(const std::string& path, const SegmentOptions& options, int coming,
                         const io::OutputGuard& guard, const LogSink& log);

/// The segments of NAME.EXT are NAME_000001_20260301T093000Z.EXT and so on: a number that goes on from those of earlier
/// runs, and the time at which each began. Only regular files of just that form, and their drafts, are ever deleted,
/// never the newest, and none that `guard` protects. Methods throw Error.
class Recording {
 public:
  Recording(std::string path, VideoFormat format, bool live, const SegmentOptions& options,
            const io::OutputGuard& guard, LogSink log);
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// As those of Writer.
  void write(const Frame& frame, const std::vector<Sound>& sounds);
  void end_clip(const std::vector<Sound>& sounds);
  void finish();

 private:
  void open(double unix_ms);
  void delete_oldest(int coming) const { delete_old_segments(path_, options_, coming, guard_, log_); }

  const std::string path_;
  const VideoFormat format_;
  const bool live_;
  const SegmentOptions options_;
  const io::OutputGuard& guard_;
  const LogSink log_;
  Descriptor lock_;  // On .NAME.EXT.lock, for all the segments.
  std::optional<Writer> writer_;
  std::int64_t number_ = 0;        // Of the current segment.
  double recorded_ms_ = 0;         // Of all segments, up to the latest frame.
  double cut_ms_ = 0;              // Where the next segment starts.
  std::optional<double> last_ms_;  // On the clock of the current clip.
};

}  // namespace detector::video
