#include "video/recording.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "io/wall_clock.h"
#include "video/source.h"

namespace detector::video {
namespace {

namespace fs = std::filesystem;

struct Segment {
  std::int64_t number = 0;
  std::string path;
  double bytes = 0;
};

std::string segment_path(const fs::path& path, std::int64_t number, double unix_ms) {
  return path.parent_path() / concat(path.stem().native(), format("_%06lld_", static_cast<long long>(number)),
                                     io::compact_time(unix_ms), path.extension().native());
}

// 0 unless `name` is that of one of the segments of `path`.
std::int64_t segment_number(const fs::path& path, const std::string& name) {
  const std::string start = path.stem().native() + "_";
  const std::string end = path.extension();
  const std::string time = "_########T######Z";
  constexpr std::size_t kLeastDigits = 6;
  constexpr std::size_t kMostDigits = 18;
  const std::size_t rest = start.size() + time.size() + end.size();
  if (name.size() < rest + kLeastDigits || name.size() > rest + kMostDigits) return 0;
  const std::size_t digits = name.size() - rest;
  std::string form = name;
  const auto middle = form.begin() + static_cast<std::ptrdiff_t>(start.size());
  const auto after = form.end() - static_cast<std::ptrdiff_t>(end.size());
  if (std::find(middle, after, '#') != after) return 0;
  std::replace_if(
      middle, after, [](char c) { return c >= '0' && c <= '9'; }, '#');
  return form == concat(start, std::string(digits, '#'), time, end) ? std::stoll(name.substr(start.size(), digits)) : 0;
}

// Oldest first. Their numbers decide, since a clock can be set back.
std::vector<Segment> segments_of(const fs::path& path) {
  std::vector<Segment> segments;
  std::error_code failed;
  for (fs::directory_iterator entry(path.has_parent_path() ? path.parent_path() : ".", failed), end;
       !failed && entry != end; entry.increment(failed)) {
    const std::int64_t number = segment_number(path, entry->path().filename());
    std::error_code gone;
    if (number == 0 || !fs::is_regular_file(entry->symlink_status(gone))) continue;
    const std::uintmax_t bytes = entry->file_size(gone);
    if (!gone) segments.push_back({number, entry->path(), static_cast<double>(bytes)});
  }
  std::sort(segments.begin(), segments.end(),
            [](const Segment& a, const Segment& b) { return std::tie(a.number, a.path) < std::tie(b.number, b.path); });
  return segments;
}

}  // namespace

void check_recording(const std::string& path, const SegmentOptions& options) {
  if (options.length_ms == 0) return check_video_target(path);
  check_video_name(path);
  if (const std::vector<Segment> segments = segments_of(path); !segments.empty())
    check_no_recorder(segments.back().path);
}

Recording::Recording(std::string path, VideoFormat format, bool live, const SegmentOptions& options,
                     const io::OutputGuard& guard, LogSink log)
    : path_(std::move(path)),
      format_(std::move(format)),
      live_(live),
      options_(options),
      guard_(guard),
      log_(std::move(log)) {
  if (options_.length_ms == 0) {
    writer_.emplace(path_, format_, live_, log_);
    return;
  }
  check_recording(path_, options_);  // Another run may have begun since this one was checked.
  if (const std::vector<Segment> earlier = segments_of(path_); !earlier.empty()) number_ = earlier.back().number;
}

void Recording::open(double unix_ms) {
  const std::string path = segment_path(path_, ++number_, unix_ms);
  guard_.check(path);
  // Whatever an encoder has to say about this video, it has said for the first segment.
  const bool first = !writer_;
  writer_.emplace(path, format_, live_, first ? log_ : LogSink());
}

void Recording::write(const Frame& frame, const std::vector<Sound>& sounds) {
  constexpr double kRoundingMs = 1;  // Containers round their timestamps.
  recorded_ms_ += last_ms_  ? frame.time_ms - *last_ms_
                  : writer_ ? 1000 / (format_.fps > 0 ? format_.fps : kUsualFps)
                            : 0;
  last_ms_ = frame.time_ms;
  if (options_.length_ms == 0 || (writer_ && recorded_ms_ + kRoundingMs < cut_ms_)) {
    return writer_->write(frame.image.view(), frame.time_ms, frame.pixel_aspect, sounds);
  }
  cut_ms_ = (std::floor((recorded_ms_ + kRoundingMs) / options_.length_ms) + 1) * options_.length_ms;
  const bool follows = writer_ && writer_->in_clip();
  if (follows) writer_->end_clip(sounds);
  if (writer_) writer_->finish();
  open(frame.unix_ms.value_or(io::unix_ms_now()));
  writer_->write(frame.image.view(), frame.time_ms, frame.pixel_aspect, follows ? std::vector<Sound>() : sounds);
  delete_oldest();
}

void Recording::end_clip(const std::vector<Sound>& sounds) {
  if (writer_) writer_->end_clip(sounds);
  last_ms_.reset();
}

void Recording::finish() {
  if (!writer_) return;
  writer_->finish();
  delete_oldest();
}

void Recording::delete_oldest() const {
  if (options_.most_files == 0 && options_.most_bytes == 0) return;
  const std::vector<Segment> segments = segments_of(path_);
  int files = 0;
  double bytes = 0;
  for (auto segment = segments.rbegin(); segment != segments.rend(); ++segment) {
    bytes += segment->bytes;
    ++files;
    const bool too_many = options_.most_files > 0 && files > options_.most_files;
    const bool too_large = options_.most_bytes > 0 && bytes > options_.most_bytes;
    if (files == 1 || !(too_many || too_large) || guard_.is_input(segment->path)) continue;
    std::error_code failed;
    fs::remove(segment->path, failed);
    if (failed)
      warn(log_, {segment->path}, "cannot delete this old segment: " + failed.message(), "check its permissions");
  }
}

}  // namespace detector::video
