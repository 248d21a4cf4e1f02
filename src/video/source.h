// Where frames come from.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "detector/error.h"
#include "video/frame_buffer.h"
#include "video/sound.h"

namespace detector::video {

/// For a source that does not say.
inline constexpr double kUsualFps = 25;

inline constexpr const char* kCheckSource = "check the source and the network";

/// What a source knows of a frame besides its pixels.
struct FrameTags {
  std::optional<double> time_ms;  ///< From the first frame, never going back. Nothing if the source keeps no time.
  double pixel_aspect = 1;        ///< A pixel's width over its height.
};

class Source {
 public:
  virtual ~Source() = default;

  /// Comes before all the rest, and may wait long. Throws Error.
  virtual void open() = 0;

  /// From any thread, without waiting: makes an `open` or `read` that is under way fail soon, where that can be done.
  virtual void interrupt() {}

  /// Puts the next frame, upright, into `image` and reuses its storage. Returns false at the end. Throws an Error
  /// instead if there was no frame at all, or if some were lost; so a damaged video first gives all that it has.
  virtual bool read(FrameBuffer& image) = 0;

  /// Of the frame that was just read.
  virtual FrameTags tags() const { return {}; }

  /// The sound that has been read since the last call, if SourceOptions::sound asks for it. The last of it comes
  /// after the last frame.
  virtual std::vector<Sound> take_sound() { return {}; }

  /// Null if the source is silent, or if its sound was not asked for.
  virtual std::shared_ptr<const SoundFormat> sound_format() const { return nullptr; }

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
  bool sound = false;
  std::string label = {};  ///< For messages. If empty, it is the name without its passwords.
};

/// A file, a URL, a device, a numbered pattern such as "frames/%04d.jpg", or a GStreamer pipeline; not yet open.
/// Throws an Error if this build cannot read its kind.
std::unique_ptr<Source> video_source(const std::string& name, SourceOptions options);

/// A video_source that is open. Throws Error.
std::unique_ptr<Source> open_video(const std::string& name, const LogSink& log = {});

/// Loads what reads these sources, which is better done before a model that takes long to load. Throws an Error if
/// this build cannot read one of them, and warns once if it reads them with fewer checks.
void load_readers(const std::vector<std::string>& names, const LogSink& log);

inline constexpr const char* kRebuildWithFfmpeg =
    "install libavformat-dev, libswscale-dev and libswresample-dev, and rebuild with `make FFMPEG=1`, or with pip if "
    "pip installed it";

/// "FILE: PURPOSE needs FFmpeg or OpenCV..."
[[noreturn]] void fail_without_video_libraries(const std::string& file, const std::string& purpose);

}  // namespace detector::video
