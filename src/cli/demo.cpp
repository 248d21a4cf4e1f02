// `detector demo`: detection on videos, streams and cameras.
#include <cstdint>
#include <optional>

#include "base/clock.h"
#include "base/opencv_module.h"
#include "base/text.h"
#include "cli/box_text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/demo_outputs.h"
#include "cli/demo_summary.h"
#include "cli/interrupt.h"
#include "cli/setup.h"
#include "video/pipeline.h"
#include "video/source.h"

namespace detector::cli {
namespace {

class Demo {
 public:
  explicit Demo(const Arguments& arguments)
      : arguments_(arguments),
        model_(load_detector(arguments)),
        options_(detect_options(arguments, model_.info())),
        context_(model_) {}

  int run() {
    defer_interrupts();
    DemoOutputs outputs(arguments_, model_.info().names);
    print("Demo\n");
    if (arguments_.inputs.empty()) play(nullptr, outputs);
    for (const std::string& input : arguments_.inputs)
      if (!cancelled(outputs)) play(&input, outputs);
    // The last pipeline is still there, so that the files do not wait for a stalled stream to let go.
    if (!outputs.finish()) failed_ = true;
    stop_if_interrupted();
    return failed_ ? kExitFailed : kExitDone;
  }

 private:
  bool cancelled(const DemoOutputs& outputs) const {
    const double limit_ms = arguments_.time_limit_sec * 1000;
    return interrupted() || outputs.dismissed() || (limit_ms > 0 && started_ && started_->ms() >= limit_ms);
  }

  /// A failure of one input is reported, and the others are still played.
  template <class Action>
  void tolerate(Action action) {
    try {
      action();
    } catch (const Error& error) {
      report_error(error);
      failed_ = true;
    }
  }

  /// No `input` means the camera.
  void play(const std::string* input, DemoOutputs& outputs) {
    const std::string name = input != nullptr ? video::without_password(*input) : concat("camera ", arguments_.camera);
    print(input != nullptr ? concat("video file: ", printable(name), "\n")
                           : concat("Webcam index: ", arguments_.camera, "\n"));
    pipeline_.reset();
    tolerate([&] {
      pipeline_.emplace(
          input != nullptr ? video::open_video(*input, arguments_.model.log) : video::open_camera(arguments_.camera),
          context_, options_);
    });
    if (!pipeline_) return;
    if (!started_) started_.emplace();
    outputs.begin(name, pipeline_->source().fps());

    DemoTotals totals;
    while (video::Frame* frame = next_frame(outputs)) {
      const Stopwatch watch;
      const std::int64_t index = totals.rate.frames();
      const bool refresh = index % (std::int64_t{arguments_.frame_skip} + 1) == 0;
      if (index == 0) print(concat("Video stream: ", frame->image.width, " x ", frame->image.height, " \n"));
      outputs.add(*frame, refresh);
      totals.count(*frame, pipeline_->elapsed_ms());
      if (refresh) shown_rate_ = totals.rate;
      print_frame(*frame);
      totals.output_ms += watch.ms();
    }
    if (!cancelled(outputs)) print("Stream closed.\n");
    print("input video stream closed. \n");
    if (totals.rate.frames() > 0) print(demo_summary(totals, model_.info()));
  }

  video::Frame* next_frame(const DemoOutputs& outputs) {
    video::Frame* frame = nullptr;
    tolerate([&] { frame = pipeline_->next([&] { return cancelled(outputs); }); });
    return frame;
  }

  void print_frame(const video::Frame& frame) const {
    std::string text = terminal_ ? "\033[H\033[JObjects:\n\n" : "Objects:\n\n";
    if (!arguments_.benchmark && !arguments_.dontdraw_bbox)
      text += demo_box_lines(frame.detections, model_.info().names, frame.image.width, frame.image.height,
                             arguments_.ext_output);
    print(text + format("\nFPS:%.1f \t AVG_FPS:%.1f%s\n", shown_rate_.recent(), shown_rate_.average(),
                        simulated_note(model_.info().device)));
  }

  const Arguments& arguments_;
  const Model model_;
  const DetectOptions options_;
  const bool terminal_ = stdout_is_terminal();
  Context context_;
  std::optional<video::Pipeline> pipeline_;
  std::optional<Stopwatch> started_;  // After the first warm-up.
  video::RateMeter shown_rate_;
  bool failed_ = false;
};

}  // namespace

int run_demo(const Arguments& arguments) {
  opencv_module("", "demo");  // Before the model, which can take long to load.
  return Demo(arguments).run();
}

}  // namespace detector::cli
