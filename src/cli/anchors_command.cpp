// detector calc_anchors: anchors that fit a set's labels.
#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/setup.h"
#include "vision/anchors.h"

namespace detector::cli {
namespace {

constexpr int kMostClasses = 1'000'000;
constexpr const char* kAnchorsFile = "anchors.txt";
constexpr const char* kCountersFile = "counters_per_class.txt";

// 0 if nothing says how many there are.
int declared_classes(io::Dataset& dataset, const LogSink& log) {
  if (dataset.data.classes && dataset.truths.empty()) return std::clamp(*dataset.data.classes, 0, kMostClasses);
  return dataset.classes.guessed ? 0 : static_cast<int>(io::class_names(dataset.classes, log).size());
}

std::string anchor_text(const std::vector<BoxSize>& anchors, bool in_cells) {
  std::string text;
  for (const auto& [width, height] : anchors) {
    if (!text.empty()) text += ", ";
    text += in_cells ? format("%2.4f,%2.4f", width, height)
                     : format("%3.0f,%3.0f", std::max(width, 1.0), std::max(height, 1.0));
  }
  return text;
}

}  // namespace

int run_calc_anchors(const Arguments& arguments) {
  const io::Callbacks callbacks = console_callbacks();
  io::Dataset dataset = open_dataset(arguments, io::Purpose::anchors);
  const io::OutputGuard guard = guard_inputs(arguments, dataset);
  for (const char* output : {kAnchorsFile, kCountersFile}) guard.check(output);
  const int classes = declared_classes(dataset, callbacks.log);
  const auto truths = io::read_truths(dataset, classes > 0 ? classes : kMostClasses, false, callbacks);

  std::vector<std::size_t> counts(classes);
  std::vector<BoxSize> sizes;
  for (std::size_t i = 0; i < truths.size(); ++i) {
    bool all_fit = true;
    for (const Truth& truth : truths[i]) {
      counts.resize(std::max<std::size_t>(counts.size(), truth.class_id + 1));
      ++counts[truth.class_id];
      const BoxSize size = {truth.box.w, truth.box.h};
      const bool fits = size.width > 0 && size.height > 0 && std::max(size.width, size.height) < 2;
      if (fits) sizes.push_back({size.width * arguments.width, size.height * arguments.height});
      all_fit = all_fit && fits;
    }
    if (all_fit) continue;
    warn(callbacks.log, {io::labels_source(dataset, i)}, "a box without area, or twice the picture's size, is left out",
         "give sizes as fractions of the picture");
  }

  const AnchorFit fit = fit_anchors(sizes, arguments.num_of_clusters);
  if (fit.anchors.size() < static_cast<std::size_t>(arguments.num_of_clusters)) {
    throw Error({dataset.source},
                concat(arguments.num_of_clusters, " anchors are asked for, but the labels have only ",
                       fit.anchors.size(), " different sizes"),
                "lower -num_of_clusters, or label more objects");
  }
  std::string counters;
  for (const std::size_t count : counts) counters += concat(counters.empty() ? "counters_per_class = " : ", ", count);
  constexpr int kWidestGrid = 32;  // A width this small is a [region] layer's, in cells.
  const std::string anchors = anchor_text(fit.anchors, arguments.width <= kWidestGrid);
  print(format("%s\n\n avg IoU = %2.2f %% \nanchors = %s\n", counters.c_str(), 100 * fit.mean_iou, anchors.c_str()));
  write_file(kCountersFile, counters);
  write_file(kAnchorsFile, anchors);
  return dataset.failed ? kExitFailed : kExitDone;
}

}  // namespace detector::cli
