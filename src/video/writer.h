// Writing a video file.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "base/opencv_module.h"
#include "detector/image.h"

namespace detector::video {

/// The file appears at `finish`, whole, or not at all. Its extension chooses the container. Methods throw Error.
class Writer {
 public:
  /// An `fps` of 0, for unknown, means 25.
  Writer(std::string path, double fps, int width, int height);

  /// `frame` is BGR. One of another size is scaled.
  void write(const Image& frame);
  void finish();

 private:
  /// A file beside the target, which is removed unless it has taken the target's place.
  struct Draft {
    std::string path;
    ~Draft();
  };

  [[noreturn]] void fail(const std::string& cause, const std::string& remedy) const;

  std::string path_;
  std::string target_;  // `path_` with links followed.
  const OpenCvModule& module_;
  Draft draft_;
  std::unique_ptr<OpenCvWriter, void (*)(OpenCvWriter*)> writer_;
  std::int64_t frames_ = 0;
};

}  // namespace detector::video
