// What a video file's outer structure says, which OpenCV does not pass on reliably.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace detector::video {

struct Container {
  bool known = false;  ///< MP4, QuickTime, AVI, Matroska or WebM. The rest of the members apply only then.
  /// More than the file has if it was cut short. OpenCV takes the cut for the end of the video.
  std::uint64_t declared_bytes = 0;
  /// The turn that makes an MP4 or QuickTime video upright: 0, 90, 180 or 270. OpenCV ignores it before 4.5, and later
  /// versions turn the wrong way with some versions of FFmpeg.
  std::optional<int> clockwise;
};

/// Reads only headers, so `file` may be a mapping of any size.
Container inspect_container(std::string_view file);

}  // namespace detector::video
