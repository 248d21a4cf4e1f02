#include "io/accuracy.h"

#include <cstddef>
#include <utility>

#include "base/text.h"
#include "darknet/names.h"
#include "engine/model_defaults.h"
#include "io/box_rules.h"

namespace detector::io {
namespace {

// -thresh knows the model's classes, which the data set may number and spell otherwise.
std::vector<std::string> scored_words(const ModelInfo& model, const Dataset& dataset) {
  std::vector<std::string> own = class_words(model.names);
  if (!dataset.match) return own;
  std::vector<std::string> words(dataset.match->names.size());
  for (std::size_t id = 0; id < own.size(); ++id) {
    if (const int scored = dataset.match->of_model[id]; scored != ClassMatch::kNone) words[scored] = own[id];
  }
  return words;
}

}  // namespace

void check_names(const ModelFiles& files, const Dataset& dataset, int classes) {
  if (files.names.empty()) return;
  const std::size_t count = darknet::read_names(files.names, {}).size();
  if (count == static_cast<std::size_t>(classes)) return;
  throw Error({dataset.data.names.empty() ? files.names : dataset.data.names},
              concat("there are ", count, " names, but ", files.cfg, " has classes=", classes),
              "use the names that the network was trained with");
}

Accuracy measure_accuracy(const Model& model, Dataset& dataset, const std::vector<std::vector<Truth>>& truths,
                          const AccuracyOptions& options, const Callbacks& callbacks,
                          const std::function<void(const PictureResult&)>& observe) {
  const auto classes = static_cast<int>(scored_names(model.info(), dataset).size());
  Accuracy accuracy;
  accuracy.options = options;
  accuracy.options.detect = with_model_defaults(options.detect, model.info());
  const float threshold = accuracy.options.detect.threshold;
  DarknetScorer scorer(classes, options.iou_threshold, threshold);
  CocoScorer coco(classes);
  DetectOptions detect = options.detect;
  detect.threshold = options.least_score;
  detect_all(model, detect, options.tiling, dataset, callbacks, [&](const PictureResult& seen) {
    const std::vector<Truth>& objects = truths[seen.index];
    if (observe) observe(seen);
    scorer.add(seen.detections, objects);
    if (options.coco) coco.add(seen.detections, objects, seen.width, seen.height);
    if (!options.confusion) return;
    std::vector<Judgement> judgements = judge_boxes(seen.detections, objects, options.iou_threshold, threshold);
    add_confusion(judgements, accuracy.confusion);
    accuracy.worst.add({seen.index, dataset.pictures[seen.index], seen.width, seen.height, std::move(judgements)});
  });

  accuracy.source = dataset.source;
  accuracy.class_words = scored_words(model.info(), dataset);
  accuracy.tallies = scorer.classes();
  for (const ClassTally& tally : accuracy.tallies) {
    ClassCurve curve = {static_cast<int>(accuracy.curves.size()), precision_curve(tally.outcomes, tally.truths)};
    curve.average_precision = average_precision(curve.points, options.points);
    accuracy.mean_average_precision += curve.average_precision / classes;
    accuracy.curves.push_back(std::move(curve));
  }
  if (options.coco) accuracy.coco = coco.figures();
  return accuracy;
}

}  // namespace detector::io
