#include "video/recording.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <filesystem>
#include <regex>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/format.h"
#include "base/text.h"
#include "io/wall_clock.h"
#include "video/source.h"

namespace detector::video {
namespace {

namespace fs = std::filesystem;

struct Segment {
  std::int64_t number = 0;
  bool whole = false;  // Not a draft.
  std::string path;
  double bytes = 0;
};

std::string segment_path(const fs::path& path, std::int64_t number, double unix_ms) {
  return path.parent_path() / concat(path.stem().native(), format("_%06lld_", static_cast<long long>(number)),
                                     io::compact_time(unix_ms), path.extension().native());
}

// It holds kLiveMark once a live source has recorded to that name, and is then never removed.
std::string lock_path(const fs::path& path) {
  return path.parent_path() / concat(".", path.filename().native(), ".lock");
}

constexpr std::string_view kLiveMark = "live\n";

bool is_marked_live(const std::string& path) {
  std::error_code missing;
  return fs::file_size(lock_path(path), missing) > 0 && !missing;
}

// The first sound that follows a pause, or else the end. In the segment before, the whole pause would become silence.
std::vector<Sound>::const_iterator after_outage(const std::vector<Sound>& sounds, double last_ms) {
  constexpr double kPauseMs = 1000;
  auto sound = sounds.begin();
  for (; sound != sounds.end() && sound->time_ms - last_ms < kPauseMs; ++sound)
    last_ms = std::max(last_ms, sound->time_ms);
  return sound;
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
    const bool whole = entry->path().stem().native().back() == 'Z';
    if (!gone) segments.push_back({number, whole, entry->path(), static_cast<double>(bytes)});
  }
  std::sort(segments.begin(), segments.end(), [](const Segment& a, const Segment& b) {
    return std::tie(a.number, a.whole, a.path) < std::tie(b.number, b.whole, b.path);
  });
  return segments;
}

}  // namespace

std::int64_t segment_number(const std::string& path, const std::string& name) {
  const std::string start = fs::path(path).stem().native() + "_";
  if (name.rfind(start, 0) != 0) return 0;
  static const std::regex kForm(R"((\d{6,18})_\d{8}T\d{6}Z(\.part\d{0,9})?(\.\w{1,9}))");
  std::smatch parts;
  const std::string rest = name.substr(start.size());
  if (!std::regex_match(rest, parts, kForm)) return 0;
  const std::string extension = fs::path(path).extension();
  return parts[3] == (parts[2].matched ? lower_case(extension) : extension) ? std::stoll(parts[1]) : 0;
}

void check_recording(const std::string& path, const SegmentOptions& options, bool live) {
  if (options.length_ms == 0) return check_video_target(path);
  check_video_name(path);
  check_no_recorder(path, lock_path(path));
  if (live || !is_marked_live(path) || segments_of(path).empty()) return;
  throw Error({path}, "the segments of this name are a live source's, and this run's would push them out",
              "choose another name, or move them away");
}

void delete_old_segments(const std::string& path, const SegmentOptions& options, int coming,
                         const io::OutputGuard& guard, const LogSink& log) {
  if (options.most_files == 0 && options.most_bytes == 0) return;
  const std::vector<Segment> segments = segments_of(path);
  int files = coming;
  double bytes = 0;
  for (auto segment = segments.rbegin(); segment != segments.rend(); ++segment) {
    bytes += segment->bytes;
    ++files;
    const bool too_many = options.most_files > 0 && files > options.most_files;
    const bool too_large = options.most_bytes > 0 && bytes > options.most_bytes;
    if (segment == segments.rbegin() || !(too_many || too_large) || guard.is_input(segment->path)) continue;
    std::error_code failed;
    fs::remove(segment->path, failed);
    if (failed)
      warn(log, {segment->path}, "cannot delete this old segment: " + failed.message(), "check its permissions");
  }
}

Recording::Recording(std::string path, VideoFormat format, bool live, const SegmentOptions& options,
                     const io::OutputGuard& guard, LogSink log)
    : path_(std::move(path)),
      format_(std::move(format)),
      live_(live),
      options_(options),
      guard_(guard),
      log_(std::move(log)) {
  check_recording(path_, options_, live_);  // Another run may have begun since this one was checked.
  if (options_.length_ms == 0) {
    writer_.emplace(path_, format_, live_, log_);
    return;
  }
  lock_ = Descriptor(::open(lock_path(path_).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!lock_.valid()) fail_to_write(path_, errno);
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0) check_no_recorder(path_, lock_path(path_));
  if (const std::vector<Segment> earlier = segments_of(path_); !earlier.empty()) number_ = earlier.back().number;
  if (const int number = live_ ? write_all(lock_.get(), kLiveMark) : 0; number != 0) fail_to_write(path_, number);
}

Recording::~Recording() {
  writer_.reset();
  if (lock_.valid() && !live_) unlink(lock_path(path_).c_str());
}

void Recording::open(double unix_ms) {
  const bool first = !writer_;
  writer_.reset();  // With it goes its draft, which would count as a segment.
  delete_oldest(1);
  const std::string path = segment_path(path_, ++number_, unix_ms);
  guard_.check(path);
  // Whatever an encoder has to say about this video, it has said for the first segment.
  writer_.emplace(path, format_, live_, first ? log_ : LogSink());
}

void Recording::write(const Frame& frame, const std::vector<Sound>& sounds) {
  constexpr double kRoundingMs = 1;  // Containers round their timestamps.
  recorded_ms_ += last_ms_  ? frame.time_ms - *last_ms_
                  : writer_ ? 1000 / (format_.fps > 0 ? format_.fps : kUsualFps)
                            : 0;
  const double previous_ms = std::exchange(last_ms_, frame.time_ms).value_or(frame.time_ms);
  if (options_.length_ms == 0 || (writer_ && recorded_ms_ + kRoundingMs < cut_ms_)) {
    return writer_->write(frame.image.view(), frame.time_ms, frame.pixel_aspect, sounds);
  }
  cut_ms_ = (std::floor((recorded_ms_ + kRoundingMs) / options_.length_ms) + 1) * options_.length_ms;
  const bool follows = writer_ && writer_->in_clip();
  const auto split = !follows ? sounds.begin() : live_ ? after_outage(sounds, previous_ms) : sounds.end();
  if (follows) writer_->end_clip({sounds.begin(), split});
  if (writer_) writer_->finish();
  open(frame.unix_ms.value_or(io::unix_ms_now()));
  writer_->write(frame.image.view(), frame.time_ms, frame.pixel_aspect, {split, sounds.end()});
  delete_oldest(0);
}

void Recording::end_clip(const std::vector<Sound>& sounds) {
  if (writer_) writer_->end_clip(sounds);
  last_ms_.reset();
}

void Recording::finish() {
  if (!writer_) return;
  writer_->finish();
  writer_.reset();
  delete_oldest(0);
}

}  // namespace detector::video
