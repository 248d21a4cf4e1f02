// Running a model over a data set.
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "io/dataset.h"
#include "io/picture_pipeline.h"
#include "vision/box_tree.h"

namespace detector::io {
namespace {

void note_what_is_scored(Task task, const LogSink& log) {
  if (task == Task::segment) inform(log, "Only the model's boxes are used, not its masks");
  if (task == Task::pose) inform(log, "Only the model's boxes are used, not its keypoints");
  if (task != Task::obb) return;
  warn(log, {}, "each rotated box is replaced by the upright box around it",
       "the results cannot be compared with those for rotated boxes, such as DOTA's");
}

// Returns whether it warned.
bool warn_of_other_size(const Dataset& dataset, std::size_t index, const Image& image, const LogSink& log) {
  const PictureSize stated = dataset.sizes.empty() ? PictureSize() : dataset.sizes[index];
  if (stated.width <= 0 || stated.height <= 0 || (stated.width == image.width && stated.height == image.height))
    return false;
  const bool turned = stated.width == image.height && stated.height == image.width;
  warn(log, {dataset.pictures[index]},
       concat("it is ", image.width, "x", image.height, ", but ", labels_source(dataset, index), " says ", stated.width,
              "x", stated.height, "; boxes are stretched to fit, here and in any other such picture"),
       turned ? "if the labels were made without its EXIF rotation, remove that from the picture"
              : "check that the labels belong to these pictures");
  return true;
}

}  // namespace

void detect_all(const Model& model, const DetectOptions& options, const std::optional<TileOptions>& tiling,
                Dataset& dataset, const Callbacks& callbacks, const std::function<void(const PictureResult&)>& use) {
  note_what_is_scored(model.info().task, callbacks.log);
  const std::size_t total = dataset.pictures.size();
  Workload workload;
  workload.workers = 1;  // The model has been loaded with all threads.
  workload.tiled = tiling.has_value();
  workload.pictures = total;
  DetectOptions boxes_only = options;
  boxes_only.masks = false;
  PicturePipeline pipeline(model, pipeline_options(model.info(), boxes_only, tiling, workload));
  std::size_t unread = 0;
  bool warned_of_size = false;
  callbacks.progress({"Pictures", 0, total});
  for (std::size_t index = 0, added = 0; index < total; callbacks.progress({"Pictures", ++index, total})) {
    for (; added < total && !pipeline.full(); ++added) pipeline.add(dataset.pictures[added]);
    callbacks.poll();
    Picture picture = pipeline.take();
    if (!picture.failure) {
      if (!warned_of_size) warned_of_size = warn_of_other_size(dataset, index, picture.image, callbacks.log);
      // Labels end at the picture's edge, which the box around a rotated one may cross.
      for (Detection& found : picture.detections) {
        if (model.info().task == Task::obb) found.box = detector::clipped(found.box);
      }
      if (dataset.match) translate_classes(*dataset.match, picture.detections);
      use({index, picture.image.width, picture.image.height, std::move(picture.detections), picture.times});
      pipeline.recycle(std::move(picture.image));
      continue;
    }
    if (picture.decoded) throw Error(*picture.failure);  // A score must not hide a fault of the model.
    callbacks.failed(*picture.failure);
    ++unread;
  }

  if (unread == 0) return;
  const std::string count = concat(unread, " of ", dataset.pictures.size(), " pictures could not be read");
  if (unread == dataset.pictures.size()) throw Error({dataset.source}, count, "check the paths");
  warn(callbacks.log, {dataset.source}, count + " and are left out of the results", "");
  dataset.failed = true;
}

}  // namespace detector::io
