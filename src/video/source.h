// Where frames come from.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "detector/error.h"
#include "detector/image.h"

namespace detector::video {

/// For a source that does not say.
inline constexpr double kUsualFps = 25;

class Source {
 public:
  virtual ~Source() = default;

  /// Comes before all the rest, and may wait long. Throws Error.
  virtual void open() = 0;

  /// From any thread, without waiting: makes an `open` or `read` that is under way fail soon, where that can be done.
  virtual void interrupt() {}

  /// Puts the next frame, upright, into `image` and reuses its storage. Returns false at the end. Throws an Error
  /// instead if there was no frame at all, or if some were lost; so a damaged video first gives all that it has.
  virtual bool read(Image& image) = 0;

  /// 0 if unknown.
  virtual double fps() const = 0;

  /// Whether frames arrive at their own pace, so that a reader who falls behind should drop some.
  virtual bool live() const = 0;

  /// A hash of the very first picture, if the source seems live but may be a recording of unknown length; otherwise 0.
  virtual std::size_t fingerprint() const { return 0; }
};

struct SourceOptions {
  LogSink log;              ///< Hears of damage that cost no frame, on the thread that reads.
  int open_timeout_ms = 0;  ///< For a URL; 0 is no limit.
  int read_timeout_ms = 0;
};

/// A file, a URL, a device, a numbered pattern such as "frames/%04d.jpg", or a GStreamer pipeline; not yet open.
std::unique_ptr<Source> video_source(const std::string& name, const SourceOptions& options);

std::unique_ptr<Source> camera_source(int index);

/// A video_source that is open. Throws Error.
std::unique_ptr<Source> open_video(const std::string& name, const LogSink& log = {});

/// Whether `name` can only be a stream or a device, as opposed to a file that has an end.
bool names_a_stream(const std::string& name);

/// Whether opening `name` again would only repeat it: a file, or a pipeline that plays one or counts its frames.
bool has_an_end(const std::string& name);

/// Whether it has an end, or is a URL that is named like a video file.
bool looks_recorded(const std::string& name);

}  // namespace detector::video
