#include "video/source.h"

#include <strings.h>
#include <sys/stat.h>

#include <cstdint>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/limits.h"
#include "base/opencv_module.h"
#include "base/text.h"
#include "video/container.h"

namespace detector::video {
namespace {

constexpr const char* kFetchAgain = "copy or download it again";

/// What is known of a source before OpenCV opens it.
struct Origin {
  std::string label;  // For messages.
  std::string address;
  int camera = -1;  // Used if there is no address.
  bool stream = false;
  std::uint64_t file_bytes = 0;
  Container container;
};

std::string in_brackets(const std::string& words) { return words.empty() ? "" : " (" + words + ")"; }

class OpenCvSource final : public Source {
 public:
  OpenCvSource(Origin origin, LogSink log)
      : origin_(std::move(origin)), log_(std::move(log)), module_(opencv_module(origin_.label, "reading video")) {
    module_.take_complaint();
    const char* address = origin_.address.empty() ? nullptr : origin_.address.c_str();
    reader_ = {module_.open_reader(address, origin_.camera, &properties_), module_.close_reader};
    const std::string complaint = module_.take_complaint();
    if (!reader_) fail_to_open(complaint);
    if (static_cast<std::size_t>(properties_.width) * static_cast<std::size_t>(properties_.height) > kMaxImagePixels)
      throw Error({origin_.label},
                  concat("frames of ", properties_.width, "x", properties_.height, " exceed the limit of ",
                         kMaxImagePixels / 1'000'000, " megapixels"),
                  "scale the video down");
    clockwise_ = origin_.container.clockwise.value_or((properties_.clockwise + 45) / 90 % 4 * 90);
  }

  bool read(Image& image) override {
    if (!advance()) {
      check_complete();
      return false;
    }
    image.format = PixelFormat::bgr;
    if (!module_.retrieve(reader_.get(), clockwise_, sink_into(image)))
      throw Error({origin_.label}, concat("cannot convert frame ", frames_ + 1, in_brackets(module_.take_complaint())),
                  "free some memory, or convert the video to 8-bit H.264");
    ++frames_;
    return true;
  }

  double fps() const override { return properties_.fps; }

  // A URL that knows its length is a file on a server, and every frame of it is wanted.
  bool live() const override { return origin_.stream && properties_.frames <= 1; }

 private:
  /// OpenCV answers a damaged packet as it does the end, so after a complaint it is asked again.
  bool advance() {
    constexpr int kMostBadPackets = 1000;
    for (int attempt = 0; attempt < kMostBadPackets; ++attempt) {
      const bool decoded = module_.advance(reader_.get());
      const std::string complaint = module_.take_complaint();
      if (damage_.empty() && !complaint.empty()) damage_ = concat(" near frame ", frames_ + 1, in_brackets(complaint));
      if (decoded) return true;
      if (damage_.empty() || origin_.stream) break;
    }
    return false;
  }

  void check_length(const std::string& consequence) const {
    if (origin_.container.declared_bytes <= origin_.file_bytes) return;
    throw Error({origin_.label},
                concat("the video is cut short: it has ", origin_.file_bytes, " bytes and should have at least ",
                       origin_.container.declared_bytes, consequence),
                kFetchAgain);
  }

  [[noreturn]] void fail_to_open(const std::string& complaint) const {
    if (origin_.address.empty())
      throw Error({origin_.label}, "cannot open the camera",
                  "name a video file or URL, or choose another camera with -c");
    if (origin_.stream)
      throw Error({origin_.label}, "cannot open the stream" + in_brackets(without_password(complaint)),
                  "check the address, and that the source is running");
    check_length("");
    if (origin_.container.known)
      throw Error({origin_.label}, "the file is damaged, unfinished or holds no video" + in_brackets(complaint),
                  "check that it plays, or copy it again");
    throw Error({origin_.label}, "this is not a video that OpenCV can read" + in_brackets(complaint),
                "check that it is the right file, or convert it to MP4");
  }

  void check_complete() const {
    check_length(concat(", so it ends after ", frames_, " frames"));
    if (frames_ == 0)
      throw Error({origin_.label}, "no frame could be decoded" + damage_, "check that it plays, or convert it to MP4");
    if (damage_.empty() || live()) return;
    // Decoders also complain of harmless things, and a count can be an estimate. Both together are believed.
    if (origin_.container.known && frames_ < properties_.frames)
      throw Error({origin_.label},
                  concat("the video is damaged", damage_, ": only ", frames_, " of its ", properties_.frames,
                         " frames could be decoded"),
                  kFetchAgain);
    warn(log_, {origin_.label}, "the video is damaged" + damage_, "boxes there may be wrong or missing");
  }

  Origin origin_;
  LogSink log_;
  const OpenCvModule& module_;
  std::unique_ptr<OpenCvReader, void (*)(OpenCvReader*)> reader_{nullptr, nullptr};
  VideoProperties properties_{};
  int clockwise_ = 0;
  std::int64_t frames_ = 0;
  std::string damage_;  // The decoder's first complaint, and where.
};

bool is_numbered_pattern(const std::string& name) {
  const std::size_t percent = name.rfind('%');
  if (percent == std::string::npos) return false;
  const std::size_t letter = name.find_first_not_of("0123456789", percent + 1);
  return letter != std::string::npos && name[letter] == 'd';
}

/// Many cameras take the password in the path or the query, and GStreamer's rtspsrc as a property.
std::string without_password_keys(std::string name) {
  for (std::size_t at = name.find('='); at != std::string::npos; at = name.find('=', at + 1)) {
    for (const std::string_view key : {"password", "passwd", "passphrase", "pwd", "user-pw"}) {
      if (at < key.size() || strncasecmp(&name[at - key.size()], key.data(), key.size()) != 0) continue;
      name.replace(at + 1, name.find_first_of("& ", at) - at - 1, "***");
    }
  }
  return name;
}

}  // namespace

std::unique_ptr<Source> open_video(const std::string& name, const LogSink& log) {
  Origin origin;
  origin.label = without_password(name);
  origin.stream = names_a_stream(name);
  // FFmpeg would take the start of "12:30.mp4" for a protocol.
  origin.address = origin.stream || name.rfind('/', 0) == 0 ? name : "./" + name;
  struct stat status {};
  const bool exists = stat(name.c_str(), &status) == 0;
  const bool pipe = exists && S_ISFIFO(status.st_mode);
  if (!origin.stream && !pipe && (exists || !is_numbered_pattern(name))) {
    const MappedFile file(name);
    if (file.bytes().empty()) throw Error({name}, "the file is empty", kFetchAgain);
    origin.file_bytes = file.bytes().size();
    origin.container = inspect_container(file.bytes());
  }
  return std::make_unique<OpenCvSource>(std::move(origin), log);
}

std::unique_ptr<Source> open_camera(int index) {
  Origin origin;
  origin.label = concat("camera ", index);
  origin.camera = index;
  origin.stream = true;
  return std::make_unique<OpenCvSource>(std::move(origin), LogSink());
}

bool names_a_stream(const std::string& name) {
  struct stat status {};
  if (stat(name.c_str(), &status) == 0) return S_ISCHR(status.st_mode);
  return name.find("://") != std::string::npos || name.find("appsink") != std::string::npos;
}

std::string without_password(const std::string& name) {
  const std::size_t scheme = name.find("://");
  if (scheme == std::string::npos) return name;
  const std::size_t colon = name.find(':', scheme + 3);
  const std::size_t at = name.rfind('@', name.find_first_of("/ ", scheme + 3));
  if (at == std::string::npos || colon > at) return without_password_keys(name);
  return without_password_keys(name.substr(0, colon + 1) + "***" + name.substr(at));
}

}  // namespace detector::video
