// The Python literals in which Ultralytics' exporters write their metadata. JSON reads the same.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "onnx/fields.h"

namespace detector::onnx {

/// "{0: 'cat', 1: 'dog'}" or "['cat', 'dog']". Nothing if it is neither, or a number is missing.
std::optional<std::vector<std::string>> parse_names(std::string_view text);

/// "32" or "[640, 640]". Empty if it is anything else.
Integers parse_integers(std::string_view text);

/// Whether a dictionary such as "{'nms': True}" has that key, with the value True.
bool is_true_in(std::string_view dictionary, std::string_view key);

}  // namespace detector::onnx
