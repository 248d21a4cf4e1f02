#include "cli/demo_outputs.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/opencv_module.h"
#include "cli/console.h"
#include "vision/draw.h"
#include "vision/encode.h"

namespace detector::cli {
namespace {

constexpr const char* kWindowTitle = "Demo";

const OpenCvModule& windows() { return opencv_module("", "a window"); }

template <class Writer>
bool finish_if_open(std::optional<Writer>& writer) {
  try {
    if (writer) writer->finish();
    return true;
  } catch (const Error& error) {
    report_error(error);
    return false;
  }
}

}  // namespace

DemoOutputs::DemoOutputs(const Arguments& arguments, std::vector<std::string> names)
    : arguments_(arguments), names_(std::move(names)), guard_(arguments) {
  for (const std::string& path : {arguments.out, arguments.json_file_output, arguments.out_filename})
    if (!path.empty()) guard_.check(path);
  window_ = !arguments.dont_show && !arguments.benchmark && arguments.prefix.empty() && can_show_windows();
}

DemoOutputs::~DemoOutputs() {
  if (window_ && frames_ > 0) windows().close_windows();
}

void DemoOutputs::begin(const std::string& input, double fps) {
  input_ = input;
  fps_ = fps;
}

void DemoOutputs::add(video::Frame& frame, bool refresh_window) {
  if (frames_++ == 0) open_files(frame.image);
  write_results(frame);

  const bool to_window = window_ && refresh_window;
  const bool to_picture = !arguments_.prefix.empty();
  if ((to_window || video_ || to_picture) && !arguments_.dontdraw_bbox && !arguments_.benchmark)
    draw_detections(canvas_of(frame.image), frame.detections, names_);
  if (video_) video_->write(frame.image);
  if (to_picture) write_picture(frame.image);
  if (to_window) show(frame.image);
}

bool DemoOutputs::finish() {
  const bool finished[] = {finish_if_open(results_), finish_if_open(darknet_json_), finish_if_open(video_)};
  return std::find(std::begin(finished), std::end(finished), false) == std::end(finished);
}

// Not before the first frame, so that an input that fails replaces no earlier results.
void DemoOutputs::open_files(const Image& first) {
  const std::vector<std::string>& inputs = arguments_.inputs;
  const bool live = inputs.empty() || std::any_of(inputs.begin(), inputs.end(), video::names_a_stream);
  if (!arguments_.out_filename.empty()) video_.emplace(arguments_.out_filename, fps_, first.width, first.height);
  if (const std::size_t slash = arguments_.prefix.rfind('/'); slash != std::string::npos)
    make_folder(arguments_.prefix.substr(0, slash + 1));
  if (!arguments_.json_file_output.empty())
    darknet_json_.emplace(arguments_.json_file_output, ResultFormat::json, names_);
  if (!arguments_.out.empty()) results_.emplace(arguments_.out, result_format(arguments_.out), names_, live);
}

void DemoOutputs::write_results(const video::Frame& frame) {
  FrameInfo info{frame.number, input_, frame.image.width, frame.image.height, frame.time_ms};
  if (results_) results_->add(info, frame.detections);
  if (arguments_.inputs.size() < 2) info.filename.clear();  // Darknet's format, which has only ever had one input.
  if (darknet_json_) darknet_json_->add(info, frame.detections);
}

void DemoOutputs::write_picture(const Image& image) const {
  const std::string path = arguments_.prefix + format("_%08lld.jpg", static_cast<long long>(frames_));
  guard_.check(path);
  write_file(path, encode_jpeg(image.view()));
}

void DemoOutputs::show(const Image& image) {
  const ImageView view = image.view();
  if (windows().show(kWindowTitle, &view)) {
    dismissed_ = windows().wait_key(kWindowTitle, 1) == kEscapeKey;
    return;
  }
  warn(arguments_.model.log, {}, std::string("cannot open a window: ") + windows().take_complaint(),
       "going on without one, as with -dont_show");
  window_ = false;
}

}  // namespace detector::cli
