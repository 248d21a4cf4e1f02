// From the bytes of an ONNX file to a ModelFile.
#pragma once

#include <string>
#include <utility>

#include "onnx/file/model_file.h"
#include "onnx/file/wire_reader.h"

namespace detector::onnx {

/// Graphs inside attributes are skipped, so nothing nests; an If that only guards a Squeeze becomes that. Throws Error.
ModelFile read_model_file(const std::string& path);

/// A StringStringEntryProto.
std::pair<std::string, std::string> read_entry(FieldReader entry);

}  // namespace detector::onnx
