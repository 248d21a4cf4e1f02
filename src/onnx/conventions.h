// What an ONNX file leaves to the program around it: names, preprocessing and NMS, from its metadata or its family.
#pragma once

#include <string>
#include <vector>

#include "detector/error.h"
#include "onnx/heads/heads.h"

namespace detector::onnx {

bool is_own_export(const ModelFile& file);

/// Empty if it has none. Names that cannot be read draw a warning.
std::vector<std::string> names_in(const ModelFile& file, const LogSink& log);

/// The size that the model was exported for, where its input leaves that open.
Shape preferred_size(const ModelFile& file);

/// Fills in the family, the preprocessing and the postprocessing. Eighty classes without names get COCO's.
void apply_conventions(Network& network, const ModelFile& file, const Selection& selection);

}  // namespace detector::onnx
