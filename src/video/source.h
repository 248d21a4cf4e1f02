// Where frames come from.
#pragma once

#include <memory>
#include <string>

#include "detector/error.h"
#include "detector/image.h"

namespace detector::video {

class Source {
 public:
  virtual ~Source() = default;

  /// Puts the next frame, upright, into `image` and reuses its storage. Returns false at the end. Throws an Error
  /// instead if there was no frame at all, or if some were lost; so a damaged video first gives all that it has.
  virtual bool read(Image& image) = 0;

  /// 0 if unknown.
  virtual double fps() const = 0;

  /// Whether frames arrive at their own pace, so that a reader who falls behind should drop some.
  virtual bool live() const = 0;
};

/// A file, a URL, a device, a numbered pattern such as "frames/%04d.jpg", or a GStreamer pipeline. Throws Error.
/// `log` hears of damage that cost no frame, on the thread that reads.
std::unique_ptr<Source> open_video(const std::string& name, const LogSink& log = {});

std::unique_ptr<Source> open_camera(int index);

/// Whether `name` can only be a stream or a device, as opposed to a file that has an end.
bool names_a_stream(const std::string& name);

/// `name` with the password of a URL hidden, for messages and result files.
std::string without_password(const std::string& name);

}  // namespace detector::video
