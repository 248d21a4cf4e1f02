// Writing a video file.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "video/encoder.h"

namespace detector::video {

/// Throws an Error if the extension names no container, or if a file of that name may not be replaced, as while
/// another run is writing it or its draft.
void check_video_target(const std::string& path);
/// Each throws for one of those causes alone: the extension, or another run that holds a lock on `file`.
void check_video_name(const std::string& path);
void check_no_recorder(const std::string& path, const std::string& file);

/// The video grows as NAME.part.EXT, which plays if the process is killed, and takes its name at `finish`. A `live`
/// one has its name from its first frame on, when an earlier file of that name becomes NAME.old.EXT.
/// Methods throw Error, after which nothing more may be written.
class Writer {
 public:
  Writer(std::string path, VideoFormat format, bool live = false, const LogSink& log = {});
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  /// Without `finish`, a live video is completed and any other is removed.
  ~Writer();

  /// `frame` is packed BGR, and `sounds` are those that start before it. Times are on the clock of the current clip.
  void write(const ImageView& frame, double time_ms, double pixel_aspect = 1, const std::vector<Sound>& sounds = {});

  /// Writes the clip's last sounds. The next clip, with a clock of its own, follows on.
  void end_clip(const std::vector<Sound>& sounds = {});

  /// Whether a frame has been written since the last `end_clip`.
  bool in_clip() const { return offset_ms_.has_value(); }

  void finish();

 private:
  /// A new file beside the target, which is removed unless its path has been cleared.
  struct Draft {
    std::string path;
    Descriptor file;  // Holds a lock, by which a second writer knows of this one.
    Draft() = default;
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft();
  };

  void create(Draft& draft, const char* suffix) const;
  void keep_earlier_recording() const;
  void publish(Draft& draft) const;
  void write_sounds(const std::vector<Sound>& sounds);
  void salvaging(const std::function<void()>& action);

  const std::string path_;
  const LogSink log_;
  std::string target_;  // `path_` with links followed.
  Container container_ = Container::mp4;
  bool live_ = false;
  bool named_ = false;  // A live video has taken its name.
  Draft draft_;
  std::unique_ptr<Encoder> encoder_;

  double step_ms_ = 0;               // From one frame to the next, as a rule.
  std::optional<double> offset_ms_;  // From the clip's clock to the video's, once the clip has a frame.
  double last_frame_ms_ = 0;
  double end_ms_ = 0;  // Of the frames and the sound so far.
};

}  // namespace detector::video
