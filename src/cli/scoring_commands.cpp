// detector map, valid and recall: scoring a model on a data set.
#include <algorithm>
#include <cstddef>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/setup.h"
#include "engine/readers.h"
#include "io/accuracy_report.h"
#include "io/recall.h"
#include "io/submission.h"

namespace detector::cli {
namespace {

double per(double sum, std::size_t count) { return count == 0 ? 0 : sum / static_cast<double>(count); }

void print_recall(std::size_t index, const io::RecallTotals& totals) {
  print_log(format("%5zu %5zu %5zu\tRPs/Img: %.2f\tIOU: %.2f%%\tRecall:%.2f%%\n", index, totals.found, totals.objects,
                   per(static_cast<double>(totals.proposals), totals.pictures),
                   100 * per(totals.iou_sum, totals.objects),
                   100 * per(static_cast<double>(totals.found), totals.objects)));
}

// Darknet's mean counts them as 0, where other tools leave them out.
void note_unlabelled_classes(const io::Accuracy& accuracy, const LogSink& log) {
  const std::size_t all = accuracy.tallies.size();
  const auto is_labelled = [](const ClassTally& tally) { return tally.truths > 0; };
  const auto labelled =
      static_cast<std::size_t>(std::count_if(accuracy.tallies.begin(), accuracy.tallies.end(), is_labelled));
  if (labelled == all) return;
  inform(log, format("%zu of the %zu classes have no labelled object and count as 0; the mean of the others is %f",
                     all - labelled, all, per(accuracy.mean_average_precision * static_cast<double>(all), labelled)));
}

}  // namespace

int run_map(const Arguments& arguments) {
  const io::Callbacks callbacks = console_callbacks();
  io::Dataset dataset = open_dataset(arguments, io::Purpose::score);
  const Model model = load_detector(arguments);
  const ModelInfo& info = model.info();
  io::check_names(arguments.files, dataset, info.classes);
  io::match_classes_by_name(info, dataset, callbacks.log);
  const std::vector<std::string>& names = io::scored_names(info, dataset);
  const auto truths =
      io::read_truths(dataset, static_cast<int>(names.size()), true, callbacks, {info.task, info.keypoints});
  const bool charts = !arguments.out_dir.empty();
  if (charts) make_folder(arguments.out_dir);

  const io::AccuracyOptions options = {detect_options(arguments, info),
                                       tile_options(arguments),
                                       arguments.iou_thresh,
                                       arguments.points,
                                       arguments.coco,
                                       charts};
  const Stopwatch clock;
  io::Accuracy accuracy = io::measure_accuracy(model, dataset, truths, options, callbacks);
  accuracy.model = arguments.files.weights.empty() ? arguments.files.cfg : arguments.files.weights;
  const double seconds = clock.ms() / 1000;
  print(io::accuracy_report(accuracy, names));
  note_unlabelled_classes(accuracy, callbacks.log);
  print_log(format("Total Detection Time: %.0f Seconds%s\n", seconds, simulated_note(info.device)));
  if (charts)
    io::write_accuracy_files(accuracy, names, arguments.out_dir, guard_inputs(arguments, model, dataset), callbacks);
  return dataset.failed ? kExitFailed : kExitDone;
}

int run_valid(const Arguments& arguments) {
  const io::Callbacks callbacks = console_callbacks();
  io::Dataset dataset = open_dataset(arguments, io::Purpose::submit);
  const Model model = load_detector(arguments);
  io::match_classes_by_name(model.info(), dataset, callbacks.log);
  const io::OutputGuard guard = guard_inputs(arguments, model, dataset);
  const bool darknet_nms = !is_onnx(arguments.files) && !arguments.detect.max_boxes;
  const io::SubmissionOptions options = {arguments.out, detect_options(arguments, model.info()),
                                         tile_options(arguments), darknet_nms};
  defer_interrupts();
  const Stopwatch clock;
  io::write_submission(model, dataset, options, guard, callbacks);
  print_log(format("Total Detection Time: %f Seconds%s\n", clock.ms() / 1000, simulated_note(model.info().device)));
  return dataset.failed ? kExitFailed : kExitDone;
}

int run_recall(const Arguments& arguments) {
  const io::Callbacks callbacks = console_callbacks();
  io::Dataset dataset = open_dataset(arguments, io::Purpose::score);
  io::measure_recall(load_detector(arguments), dataset, callbacks, print_recall);
  return dataset.failed ? kExitFailed : kExitDone;
}

}  // namespace detector::cli
