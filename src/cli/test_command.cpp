// detector test: boxes in pictures.
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/opencv_module.h"
#include "base/text.h"
#include "cli/box_text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/escape.h"
#include "cli/inputs.h"
#include "cli/interrupt.h"
#include "cli/output_guard.h"
#include "cli/results.h"
#include "cli/setup.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"
#include "vision/draw.h"
#include "vision/encode.h"

namespace detector::cli {
namespace {

constexpr const char* kPredictions = "predictions.jpg";

// Darknet's numbers for its layer types.
int layer_type(HeadKind kind) { return kind == HeadKind::region ? 27 : kind == HeadKind::yolo ? 28 : 29; }

struct Found {
  Image picture;
  std::vector<Detection> detections;
  double network_ms = 0;
};

class TestRun {
 public:
  explicit TestRun(const Arguments& arguments)
      : arguments_(arguments),
        model_(load_detector(arguments)),
        info_(model_.info()),
        options_(detect_options(arguments, info_)),
        context_(model_),
        guard_(arguments),
        show_(!arguments.dont_show && have_display()) {}

  int run() {
    const Pictures pictures = find_pictures(arguments_.inputs);
    failed_ = pictures.failed;
    for (const std::string& path : pictures.paths) guard_.protect(path);
    if (!arguments_.out_dir.empty()) make_folder(arguments_.out_dir);
    if (!arguments_.out.empty()) {
      guard_.check(arguments_.out);
      defer_interrupts();
      results_.emplace(arguments_.out, result_format(arguments_.out), info_.names, arguments_.inputs.empty());
    }

    if (arguments_.inputs.empty()) {
      serve_stdin();
    } else {
      Progress progress("Pictures", pictures.paths.size());
      for (const std::string& path : pictures.paths) {
        process(path);
        progress.advance();
      }
      write_predictions();
    }

    // A run in which nothing could be read must not replace earlier results with none.
    if (results_ && (any_read_ || !failed_)) {
      if (arguments_.inputs.empty() && result_format(arguments_.out) == ResultFormat::json)
        guard_.check(arguments_.out);
      results_->finish();
    }
    return failed_ ? kExitFailed : kExitDone;
  }

 private:
  void serve_stdin() {
    while (true) {
      print("Enter Image Path: ");
      const std::optional<std::string> path = read_path_from_stdin();
      if (!path) return;
      if (path->empty()) continue;
      guard_.protect(*path);
      process(*path);
      write_predictions();
    }
  }

  // What fails for one picture is reported, and the run goes on.
  template <class Action>
  void attempt(const Action& action) {
    try {
      action();
    } catch (const Error& error) {
      report_error(error);
      failed_ = true;
    }
  }

  void process(const std::string& path) {
    stop_if_interrupted();
    ++frame_id_;
    std::optional<Found> found;
    attempt([&] { found = detect(path); });
    if (!found) return;
    any_read_ = true;
    const Image& picture = found->picture;
    print(report(path, *found));
    if (results_) results_->add({frame_id_, path, picture.width, picture.height}, found->detections);
    if (arguments_.save_labels) attempt([&] { save_labels(path, found->detections); });

    if (arguments_.out_dir.empty() && !show_) {
      latest_ = std::move(found);  // Each would replace the one before, so only the last is drawn.
      return;
    }
    const Image drawn = draw(std::move(*found));
    attempt([&] { arguments_.out_dir.empty() ? save_as_predictions(drawn) : save(drawn, own_picture_path(path)); });
    if (show_) show(drawn);
  }

  Found detect(const std::string& path) {
    Found found;
    found.picture = load_image(path, info_.input.c);
    try {
      context_.submit({found.picture.view()}, options_);
      BatchResult result = context_.wait();
      found.detections = std::move(result.images.at(0));
      found.network_ms = result.times.network_ms;
    } catch (const Error& error) {
      throw Error({path}, error.what(), "");
    }
    return found;
  }

  std::string report(const std::string& path, const Found& found) const {
    std::string text;
    for (const HeadInfo& head : info_.heads) {
      text += format(" Detection layer: %d - type = %d \n", head.layer, layer_type(head.kind));
    }
    text += format("%s: Predicted in %f milli-seconds.%s\n", printable(path).c_str(), found.network_ms,
                   simulated_note(info_.device));
    const Image& picture = found.picture;
    return text + test_box_lines(found.detections, info_.names, picture.width, picture.height, arguments_.ext_output);
  }

  void save_labels(const std::string& path, const std::vector<Detection>& detections) {
    const std::string labels = darknet::label_path(path);
    guard_.check(labels);
    const std::string& owner = label_owners_.try_emplace(labels, path).first->second;
    if (owner != path) {
      throw Error({labels}, concat("this is the label file of both ", owner, " and ", path), "rename one of them");
    }
    const std::size_t slash = labels.rfind('/');
    if (slash != std::string::npos) make_folder(labels.substr(0, slash + 1));
    write_file(labels, label_lines(detections));
  }

  Image draw(Found found) const {
    Image picture = found.picture.format == PixelFormat::rgb ? std::move(found.picture) : to_rgb(found.picture.view());
    draw_detections(canvas_of(picture), found.detections, info_.names);
    return picture;
  }

  // Inputs that share a name are numbered. Letter case does not tell names apart on every disk.
  std::string own_picture_path(const std::string& input) {
    const std::string stem = safe_file_name(stem_of(input));
    std::string name = stem;
    int& uses = name_uses_[darknet::lower_case(stem)];
    if (uses++ > 0) {
      while (!name_uses_.try_emplace(darknet::lower_case(name = concat(stem, "-", uses)), 1).second) ++uses;
    }
    return concat(arguments_.out_dir, "/", name, ".jpg");
  }

  void save(const Image& picture, const std::string& path) const {
    guard_.check(path);
    std::string bytes;
    try {
      bytes = encode_jpeg(picture.view());
    } catch (const Error& error) {
      throw Error({path}, error.what(), "");
    }
    write_file(path, bytes);
  }

  void save_as_predictions(const Image& picture) const {
    if (!guard_.is_input(kPredictions)) return save(picture, kPredictions);
    warn(arguments_.model.log, {kPredictions}, "this is an input, so it is left as it is", "use -out_dir for pictures");
  }

  void write_predictions() {
    if (latest_) attempt([&] { save_as_predictions(draw(std::move(*latest_))); });
    latest_.reset();
  }

  // Any key goes on to the next picture; Escape goes on without a window.
  void show(const Image& picture) {
    constexpr const char* kTitle = "predictions";
    const OpenCvModule& module = opencv_module("", "a window");
    const ImageView view = picture.view();
    show_ = module.show(kTitle, &view) && module.wait_key(kTitle, 0) != kEscapeKey;
    module.close_windows();
  }

  const Arguments& arguments_;
  const Model model_;
  const ModelInfo& info_;
  const DetectOptions options_;
  Context context_;
  OutputGuard guard_;
  bool show_;
  std::optional<ResultWriter> results_;
  std::optional<Found> latest_;
  std::map<std::string, std::string> label_owners_;
  std::map<std::string, int> name_uses_;
  std::int64_t frame_id_ = 0;
  bool any_read_ = false;
  bool failed_ = false;
};

}  // namespace

int run_test(const Arguments& arguments) { return TestRun(arguments).run(); }

}  // namespace detector::cli
