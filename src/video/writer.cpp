#include "video/writer.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "io/inputs.h"
#include "video/ffmpeg_module.h"
#include "video/opencv_encoder.h"

namespace detector::video {
namespace {

namespace fs = std::filesystem;

constexpr double kLongestPauseMs = 3'600'000;   // MP4 has 31 bits for the length of a frame.
constexpr double kMostAviPauseFrames = 50'000;  // FFmpeg fills a pause with up to 60,000 empty chunks.
constexpr double kLeastLeadMs = 100;            // Less sound than this before the first frame is an encoder's priming.

[[noreturn]] void fail(const std::string& path, const std::string& cause, const std::string& remedy) {
  throw Error({path}, "cannot write the video: " + cause, remedy);
}

Container container_of(const std::string& path) {
  const std::pair<const char*, Container> known[] = {{".mp4", Container::mp4},   {".m4v", Container::mp4},
                                                     {".mov", Container::mov},   {".mkv", Container::matroska},
                                                     {".webm", Container::webm}, {".avi", Container::avi}};
  for (const auto& [extension, container] : known) {
    if (io::extension_of(path) == extension) return container;
  }
  fail(path, "its extension names no known container", "end the name in .mp4, .webm, .mkv, .mov or .avi");
}

void check_replaceable(const std::string& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  if (!fs::exists(status)) return;
  if (!fs::is_regular_file(status)) fail(path, "this is not a regular file", "name a file on a disk");
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file.valid()) fail_to_write(path, errno);
  check_no_recorder(path, path);
}

fs::path real_path(const std::string& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path), ignored);
}

std::string draft_path(const std::string& path, const fs::path& target, const char* suffix, int number) {
  constexpr std::size_t kLongestStem = 200;  // Leaves room within the 255 bytes of a name.
  const std::string stem = target.stem().native().substr(0, kLongestStem);
  return target.parent_path() / concat(stem, suffix, number > 1 ? concat(number) : "", io::extension_of(path));
}

/// How long before the frame at `time_ms` the sound is first heard.
double lead_of(const std::vector<Sound>& sounds, double time_ms) {
  const auto first = std::find_if(sounds.begin(), sounds.end(), [](const Sound& sound) { return !sound.cut; });
  return first != sounds.end() && time_ms - first->time_ms > kLeastLeadMs ? time_ms - first->time_ms : 0;
}

}  // namespace

void check_video_name(const std::string& path) { container_of(path); }

void check_no_recorder(const std::string& path, const std::string& file) {
  const Descriptor opened(open(file.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  if (opened.valid() && flock(opened.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    fail(path, "another run is recording to it", "stop that run, or choose another name");
}

void check_video_target(const std::string& path) {
  check_replaceable(path);
  container_of(path);
  const fs::path target = real_path(path);
  std::error_code ignored;
  for (int number = 1; fs::exists(draft_path(path, target, ".part", number), ignored); ++number)
    check_no_recorder(path, draft_path(path, target, ".part", number));
}

Writer::Draft::~Draft() {
  if (!path.empty()) unlink(path.c_str());
}

Writer::Writer(std::string path, VideoFormat format, bool live, const LogSink& log)
    : path_(std::move(path)), log_(log) {
  check_replaceable(path_);
  container_ = container_of(path_);
  target_ = real_path(path_);
  format.fps = format.fps > 0 ? std::clamp(format.fps, 0.01, 1000.0) : kUsualFps;
  step_ms_ = 1000 / format.fps;
  create(draft_, ".part");
  const EncoderSettings settings{draft_.path, path_, container_, std::move(format), log};
  const FfmpegModule* ffmpeg = ffmpeg_module();
  encoder_ = ffmpeg != nullptr ? ffmpeg->new_encoder(settings) : opencv_encoder(settings);
  live_ = live && encoder_->streamable();
}

Writer::~Writer() {
  try {
    if (named_) finish();
  } catch (const std::exception&) {
    return;  // The run is ending with another error, and the file has been cut to what plays.
  }
}

// An earlier draft may be all that is left of a run that was killed, so it is never replaced.
void Writer::create(Draft& draft, const char* suffix) const {
  const fs::path target(target_);
  for (int number = 1; !draft.file.valid(); ++number) {
    const std::string path = draft_path(path_, target, suffix, number);
    draft.file = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (draft.file.valid()) draft.path = path;
    if (!draft.file.valid() && errno != EEXIST) fail_to_write(path_, errno);
  }
  flock(draft.file.get(), LOCK_EX | LOCK_NB);
  std::error_code ignored;
  if (const fs::file_status old = fs::status(target, ignored); fs::exists(old))
    fs::permissions(draft.path, old.permissions(), ignored);
}

// A camera's past cannot be recorded again, and a service that was killed is restarted with the same name.
void Writer::keep_earlier_recording() const {
  check_replaceable(path_);  // Another run may have begun since this one was checked.
  std::error_code missing;
  if (fs::file_size(target_, missing) == 0 || missing) return;
  Draft earlier;
  create(earlier, ".old");
  if (std::rename(target_.c_str(), earlier.path.c_str()) != 0) fail_to_write(path_, errno);
  inform(log_, concat(path_, ": the earlier recording is now ", std::exchange(earlier.path, "")));
}

void Writer::publish(Draft& draft) const {
  if (std::rename(draft.path.c_str(), target_.c_str()) != 0) fail_to_write(path_, errno);
  draft.path.clear();
}

void Writer::write(const ImageView& frame, double time_ms, double pixel_aspect, const std::vector<Sound>& sounds) {
  if (live_ && !named_) {
    keep_earlier_recording();
    publish(draft_);
    named_ = true;
  }
  // The frames wait for sound that begins before them. AVI cannot say so, and a live source's is only its backlog.
  if (!offset_ms_)
    offset_ms_ = end_ms_ - time_ms + (live_ || container_ == Container::avi ? 0 : lead_of(sounds, time_ms));
  const double longest_ms =
      std::min(kLongestPauseMs, container_ == Container::avi ? kMostAviPauseFrames * step_ms_ : kLongestPauseMs);
  *offset_ms_ -= std::max(0.0, time_ms + *offset_ms_ - last_frame_ms_ - longest_ms);
  last_frame_ms_ = time_ms + *offset_ms_;
  end_ms_ = std::max(end_ms_, last_frame_ms_ + step_ms_);
  salvaging([&] {
    write_sounds(sounds);
    encoder_->write(frame, last_frame_ms_, pixel_aspect);
  });
}

void Writer::end_clip(const std::vector<Sound>& sounds) {
  salvaging([&] { write_sounds(sounds); });
  offset_ms_.reset();
}

void Writer::write_sounds(const std::vector<Sound>& sounds) {
  if (!offset_ms_) return;
  for (const Sound& sound : sounds) {
    const double time_ms = sound.time_ms + *offset_ms_;
    if (time_ms > end_ms_ + kLongestPauseMs) continue;  // Its timestamp is damaged.
    encoder_->write(*sound.packet, time_ms);
    end_ms_ = std::max(end_ms_, time_ms);
  }
}

void Writer::finish() {
  if (!encoder_) return;  // It has failed, and has said so.
  salvaging([&] { encoder_->close(); });
  const std::unique_ptr<Encoder> encoder = std::move(encoder_);
  if (live_) return;
  if (encoder->fragmented()) {
    try {
      Draft indexed;
      create(indexed, ".part");
      encoder->defragment(indexed.path);
      return publish(indexed);
    } catch (const Error&) {
      return publish(draft_);  // There is no room for a copy. The fragments hold the whole video too.
    }
  }
  publish(draft_);
}

// After a failure, what was recorded is kept, without a last piece that would not play.
void Writer::salvaging(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    const std::int64_t bytes = encoder_->playable_bytes();
    encoder_.reset();
    if (bytes == 0) throw;
    std::ignore = ftruncate(draft_.file.get(), bytes);
    const std::string kept = live_ ? path_ : std::exchange(draft_.path, "");
    throw Error(concat(error.what(), "; what was recorded until now is in ", kept), "");
  }
}

}  // namespace detector::video
