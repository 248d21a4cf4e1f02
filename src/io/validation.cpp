#include "io/validation.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/loaded_model.h"
#include "engine/readers.h"

namespace detector::io {

Model load_for_validation(const ModelFiles& files, const ModelOptions& options) {
  Network network = read_network(files, options);
  for (Head& head : network.graph.heads) head.formula.best_class_only &= network.postprocessing.nms_free;
  network.preprocessing.rounds_size_up = true;
  network.postprocessing.clip = false;
  return Model(load_model(std::move(network), files, options));
}

void keep_truths_of(const std::vector<int>& classes, std::vector<std::vector<Truth>>& truths) {
  const auto is_other = [&](const Truth& truth) {
    return std::find(classes.begin(), classes.end(), truth.class_id) == classes.end();
  };
  for (std::vector<Truth>& objects : truths)
    objects.erase(std::remove_if(objects.begin(), objects.end(), is_other), objects.end());
}

ValidationResult validate(const Model& model, Dataset& dataset, const std::vector<std::vector<Truth>>& truths,
                          const DetectOptions& detect, const Callbacks& callbacks) {
  ValidationResult result;
  CocoScorer scorer(static_cast<int>(scored_names(model.info(), dataset).size()), std::numeric_limits<int>::max());
  AccuracyOptions options;
  options.detect = detect;
  options.detect.threshold = std::max(detect.threshold, model.info().threshold);
  options.least_score = detect.threshold;
  options.confusion = true;
  const auto observe = [&](const PictureResult& seen) {
    scorer.add(seen.detections, truths[seen.index], seen.width, seen.height);
    ++result.pictures;
    result.times.prepare_ms += seen.times.prepare_ms;
    result.times.network_ms += seen.times.network_ms;
    result.times.decode_ms += seen.times.decode_ms;
  };
  result.accuracy = measure_accuracy(model, dataset, truths, options, callbacks, observe);
  result.validation = validation_of(scorer);
  if (result.validation.classes.empty())
    throw Error({dataset.source}, "no object is left to score", "check `classes`, and that not all are difficult");
  return result;
}

}  // namespace detector::io
