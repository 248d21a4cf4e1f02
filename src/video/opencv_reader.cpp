#include "video/opencv_reader.h"

#include <fcntl.h>
#include <poll.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <new>
#include <utility>

#include "base/descriptor.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/opencv_module.h"
#include "base/text.h"
#include "io/passwords.h"
#include "io/source_name.h"
#include "video/launch_line.h"

namespace detector::video {
namespace {

std::string in_brackets(const std::string& words) { return words.empty() ? "" : " (" + words + ")"; }

std::uint8_t* reserve_frame(void* buffer, int width, int height) {
  if (Shape{1, height, width}.pixels() > kMaxImagePixels) return nullptr;
  try {
    return static_cast<FrameBuffer*>(buffer)->reserve(width, height, PixelFormat::bgr);
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

class OpenCvSource final : public Source {
 public:
  OpenCvSource(std::string name, SourceOptions options)
      : name_(std::move(name)),
        options_(std::move(options)),
        passwords_({name_}),
        stream_(io::names_a_stream(name_)),
        endless_(!io::has_an_end(name_)),
        kind_(io::names_a_pipeline(name_) ? ReaderKind::pipeline
              : io::names_a_camera(name_) ? ReaderKind::camera
                                          : ReaderKind::video),
        module_(opencv_module(options_.label, "reading video")),
        reader_(module_.new_reader(), module_.close_reader) {
    if (!reader_) throw std::bad_alloc();
  }

  void open() override {
    // FFmpeg would take the start of "12:30.mp4" for a protocol.
    std::string address = kind_ == ReaderKind::pipeline ? ending_in_bgr(name_) : io::local_path(name_);
    if (!stream_ && address[0] != '/') address.insert(0, "./");
    if (std::error_code ignored; std::filesystem::is_fifo(address, ignored)) address = await_pipe(address);
    module_.take_complaint();
    if (!module_.open_reader(reader_.get(), address.c_str(), kind_, &properties_)) fail_to_open(take_complaint());
    if (static_cast<std::size_t>(properties_.width) * static_cast<std::size_t>(properties_.height) <= kMaxImagePixels)
      return;
    fail(concat("frames of ", properties_.width, "x", properties_.height, " exceed the limit of ",
                kMaxImagePixels / 1'000'000, " megapixels"),
         "scale the video down");
  }

  void interrupt() override { module_.interrupt_reader(reader_.get()); }

  bool read(FrameBuffer& image) override {
    if (!module_.advance(reader_.get())) {
      if (frames_ > 0) return false;
      fail("no frame could be decoded" + in_brackets(take_complaint()),
           "check that it plays; OPENCV_LOG_LEVEL=INFO says more");
    }
    if (!module_.retrieve(reader_.get(), {&image, reserve_frame})) {
      fail(concat("cannot convert frame ", frames_ + 1, in_brackets(take_complaint())),
           "free some memory, or convert the video to 8-bit H.264");
    }
    ++frames_;
    return true;
  }

  double fps() const override { return properties_.fps; }

  // A URL that knows its length is a file on a server, and every frame of it is wanted.
  bool live() const override { return endless_ && properties_.frames <= 1; }

 private:
  /// OpenCV opens under a lock that its writer needs too, so a silent pipe would keep the run from ending.
  std::string await_pipe(const std::string& path) {
    pipe_ = Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!pipe_.valid()) fail("cannot read the pipe: " + describe_errno(errno), "check its permissions");
    pollfd first_bytes{pipe_.get(), POLLIN, 0};
    poll(&first_bytes, 1, -1);
    return concat("pipe:", pipe_.get());
  }

  std::string take_complaint() const { return passwords_.hide(module_.take_complaint()); }

  [[noreturn]] void fail_to_open(const std::string& complaint) const {
    if (kind_ == ReaderKind::camera)
      fail("cannot open the camera", "name a video file or URL, or choose another camera with -c");
    if (complaint == kWithoutGStreamer)
      fail(complaint, "build with an OpenCV that has it, or name the file or URL itself");
    if (kind_ == ReaderKind::pipeline) {
      fail("cannot open the stream" + in_brackets(complaint),
           "check that the source is running and that the pipeline gives video/x-raw; if it ends in JPEG or H.264, "
           "add `decodebin ! videoconvert ! video/x-raw,format=BGR !` before appsink, and for a Bayer mosaic "
           "`bayer2rgb !` of GStreamer's bad plug-ins");
    }
    if (stream_)
      fail("cannot open the stream" + in_brackets(complaint), "check the address, and that the source is running");
    fail("this is not a video, or is one that is cut short or unfinished" + in_brackets(complaint),
         "check that it is the right file and that it plays");
  }

  [[noreturn]] void fail(const std::string& cause, const std::string& remedy) const {
    throw Error({options_.label}, cause, remedy);
  }

  const std::string name_;
  const SourceOptions options_;
  const io::Passwords passwords_;
  const bool stream_;
  const bool endless_;
  const ReaderKind kind_;
  const OpenCvModule& module_;
  Descriptor pipe_;
  std::unique_ptr<OpenCvReader, void (*)(OpenCvReader*)> reader_;
  VideoProperties properties_{};
  std::int64_t frames_ = 0;
};

}  // namespace

std::unique_ptr<Source> opencv_reader(const std::string& name, const SourceOptions& options) {
  return std::make_unique<OpenCvSource>(name, options);
}

}  // namespace detector::video
