// Models for other engines.
#pragma once

#include <string>

#include "detector/model.h"

namespace detector {

enum class ExportOutputs {
  boxes,  ///< "boxes" and "scores", before NMS, and any ModelOptions::output_layers.
  raw,    ///< The tensors that Context::forward returns. A network without a head always gives these.
};

/// Writes the model as ONNX, whole or not at all. The options that concern a device have no effect. Throws Error.
DETECTOR_ABI void export_onnx(const std::string& path, const ModelFiles& files = {}, const ModelOptions& options = {},
                              ExportOutputs outputs = ExportOutputs::boxes);

}  // namespace detector
