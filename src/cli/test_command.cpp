// detector test: boxes in pictures.
#include <unistd.h>

#include <optional>
#include <string>

#include "base/error.h"
#include "base/opencv_module.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flags/drawing.h"
#include "cli/interrupt.h"
#include "cli/setup.h"
#include "engine/readers.h"
#include "io/box_text.h"
#include "io/inputs.h"
#include "io/picture_run.h"
#include "io/picture_size.h"

namespace detector::cli {
namespace {

// Darknet's numbers for its layer types.
int layer_type(HeadKind kind) { return kind == HeadKind::region ? 27 : kind == HeadKind::yolo ? 28 : 29; }

std::string report(const io::Picture& picture, const ModelInfo& info, const Arguments& arguments) {
  std::string text;
  for (const HeadInfo& head : info.heads) {
    if (is_onnx(arguments.files)) break;
    text += format(" Detection layer: %d - type = %d \n", head.layer, layer_type(head.kind));
  }
  text += format("%s: Predicted in %f milli-seconds.%s\n", printable(picture.path).c_str(), picture.times.network_ms,
                 simulated_note(info.device));
  const Image& image = picture.image;
  return text + io::test_box_lines(picture.detections, info.names, image.width, image.height, arguments.ext_output);
}

// Any key goes on to the next picture; Escape goes on without a window.
bool show_in_window(const ImageView& drawing) {
  constexpr const char* kTitle = "predictions";
  const OpenCvModule& module = opencv_module("", "a window");
  const bool show_more = module.show(kTitle, &drawing) && module.wait_key(kTitle, 0) != kEscapeKey;
  module.close_windows();
  return show_more;
}

io::PictureRunOptions run_options(const Arguments& arguments, const ModelInfo& model, const io::PictureList& list) {
  io::PictureRunOptions options;
  options.files = arguments.files;
  options.precision = arguments.model.precision;
  options.detect = detect_options(arguments, model);
  options.tiling = tile_options(arguments);
  options.track = arguments.track;
  options.count_lines = arguments.count_lines;
  options.count_zones = arguments.count_zones;
  options.events = arguments.events;
  options.out = arguments.out;
  options.out_dir = arguments.out_dir;
  options.last_drawing = "predictions.jpg";
  options.style = draw_style(arguments, model);
  options.save_crops = arguments.save_crops;
  options.save_labels = arguments.save_labels;
  options.clip_labels = !arguments.dont_clip;
  options.export_labels = arguments.export_labels;
  options.journal = arguments.inputs.empty() ? isatty(STDIN_FILENO) == 0 : list.paths.size() > 1;
  options.resume = arguments.resume;
  return options;
}

void check_label_flags(const Arguments& arguments) {
  if (arguments.dont_clip && !arguments.save_labels) {
    throw UsageError("-dont_clip applies only to -save_labels", "add that, or leave out -dont_clip");
  }
  if (arguments.export_labels == io::LabelFormat::none) return;
  if (arguments.out_dir.empty()) throw UsageError("-export_labels needs a folder", "name a new one with -out_dir");
  if (arguments.save_labels) {
    throw UsageError("-export_labels leaves the pictures' labels alone, but -save_labels replaces them",
                     "give only one of them");
  }
  if (arguments.style.blur) {
    throw UsageError("-export_labels copies the pictures as they are, so -blur would hide nothing",
                     "blur them with -out_dir first, and export those");
  }
}

// Whoever writes the paths may wait for each answer, so nothing is read ahead.
void serve_stdin(io::PictureRun& run, const Arguments& arguments) {
  if (arguments.workers > 1) {
    warn(arguments.model.log, {}, "-workers has no effect on paths from stdin", "name the list as a .txt file");
  }
  while (true) {
    stop_if_interrupted();
    print("Enter Image Path: ");
    const std::optional<std::string> path = io::read_path_from_stdin(stop_if_interrupted);
    if (!path) return;
    if (!path->empty()) run.detect_one(*path);
  }
}

}  // namespace

int run_test(const Arguments& arguments) {
  check_label_flags(arguments);
  const bool from_stdin = arguments.inputs.empty();
  io::PictureCallbacks callbacks = {console_callbacks()};
  const io::PictureList list = io::list_pictures(arguments.inputs, arguments.out_dir, arguments.save_crops, callbacks);
  const Workload workload = {arguments.workers, arguments.model.threads, arguments.tile, list.paths.size()};
  const Model model = load_detector(arguments, workload, [&] { return io::common_picture_size(list.paths); });
  const ModelInfo& info = model.info();
  callbacks.detected = [&](const io::Picture& picture) { print(report(picture, info, arguments)); };
  if (!arguments.dont_show && can_show_windows()) callbacks.show = show_in_window;
  io::PictureRun run(model, workload, run_options(arguments, info, list), from_stdin ? nullptr : &list,
                     guard_inputs(arguments, model), callbacks);

  if (!(arguments.out + arguments.events + arguments.out_dir).empty() || arguments.save_crops || arguments.save_labels)
    defer_interrupts();
  run.open();
  try {
    from_stdin ? serve_stdin(run, arguments) : run.detect_all();
  } catch (const Interrupted&) {
    run.finish(false);
    throw;
  } catch (const Error&) {
    if (!interrupted()) throw;
    run.finish(false);  // Ctrl-C also ends the program that reads our output.
    stop_if_interrupted();
  }
  run.finish(true);
  if (run.any_read()) print(io::count_lines(run.counts(), info.names));
  return run.failed() ? kExitFailed : kExitDone;
}

}  // namespace detector::cli
