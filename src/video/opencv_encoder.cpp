#include "video/opencv_encoder.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "base/error.h"
#include "base/opencv_module.h"
#include "base/text.h"
#include "build_config.h"
#include "video/source.h"

namespace detector::video {
namespace {

constexpr int kMaxMpeg4Side = 8191;  // Its header has 13 bits for each.

/// OpenCV writes the rate as a decimal fraction, and MPEG-4 has 16 bits for its numerator.
double storable_rate(double fps) {
  double scale = 1000;
  while (fps * scale > 65535) scale /= 10;
  return std::round(fps * scale) / scale;
}

class OpenCvEncoder final : public Encoder {
 public:
  explicit OpenCvEncoder(EncoderSettings settings)
      : settings_(std::move(settings)),
        module_(opencv_module(settings_.label, "writing video")),
        writer_(nullptr, module_.close_writer) {
    if (settings_.container == Container::webm) fail("WebM needs a build with FFmpeg", kRebuildWithFfmpeg);
    const VideoFormat& format = settings_.format;
    if (std::max(format.width, format.height) > kMaxMpeg4Side) {
      fail(concat("its frames are ", format.width, "x", format.height, ", but MPEG-4 allows ", kMaxMpeg4Side,
                  " pixels a side"),
           "scale the source down, or write pictures with -prefix");
    }
    writer_.reset(module_.open_writer(settings_.path.c_str(), settings_.container == Container::avi ? "DIVX" : "mp4v",
                                      storable_rate(format.fps), format.width, format.height));
    const std::string complaint = module_.take_complaint();
    if (writer_) return;
    fail(concat("OpenCV cannot start MPEG-4 at ", format.width, "x", format.height, complaint.empty() ? "" : ": ",
                complaint),
         "check the size and the free space, or write pictures instead");
  }

  using Encoder::write;
  void write(const ImageView& frame, double /*time_ms*/, double /*pixel_aspect*/) override {
    if (!module_.write(writer_.get(), frame.pixels, frame.width, frame.height))
      fail(module_.take_complaint(), "free some memory");
    ++frames_;
  }

  // OpenCV ignores failed writes, so the file is read back.
  void close() override {
    writer_.reset();
    const std::int64_t stored = module_.count_frames(settings_.path.c_str());
    module_.take_complaint();
    if (stored != frames_)
      fail(concat("its ", frames_, " frames did not all reach the disk"), "free some space or write elsewhere");
  }

 private:
  [[noreturn]] void fail(const std::string& cause, const std::string& remedy) const {
    throw Error({settings_.label}, "cannot write the video: " + cause, remedy);
  }

  const EncoderSettings settings_;
  const OpenCvModule& module_;
  std::unique_ptr<OpenCvWriter, void (*)(OpenCvWriter*)> writer_;
  std::int64_t frames_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> opencv_encoder(const EncoderSettings& settings) {
  if (DETECTOR_OPENCV == 0) fail_without_video_libraries(settings.label, "writing video");
  return std::make_unique<OpenCvEncoder>(settings);
}

}  // namespace detector::video
