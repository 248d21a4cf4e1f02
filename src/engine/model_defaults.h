// What kModelDefault stands for.
#pragma once

#include "detector/context.h"

namespace detector {

/// `options` with the model's own threshold and NMS limit wherever they ask for them.
inline DetectOptions with_model_defaults(DetectOptions options, const ModelInfo& model) {
  if (options.threshold == kModelDefault) options.threshold = model.threshold;
  if (options.nms == kModelDefault) options.nms = model.nms;
  return options;
}

}  // namespace detector
