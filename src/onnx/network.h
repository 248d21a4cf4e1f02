// From an ONNX file to a network. ONNX's quirks end here.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "detector/error.h"
#include "graph/network.h"

namespace detector::onnx {

struct LoadOptions {
  int width = 0;  ///< With `height`, replaces the input's size.
  int height = 0;
  int picture_width = 0;  ///< As in ModelOptions.
  int picture_height = 0;
  std::optional<Task> task;
  /// Nodes of the file whose tensors will be asked for; -1 is the last that gives a feature map. With any, the file
  /// needs no head.
  std::vector<int> layers;
  LogSink log;
  /// The most values that reading may compute on the host.
  std::int64_t most_work = std::int64_t{1} << 33;
};

/// A layer is a node of the file. The convolutions' weights stay in their files, which are kept open, until they are
/// asked for. Throws Error.
Network load_network(const std::string& path, const LoadOptions& options);

/// Whether the file leaves its input's width and height open. It reads no weights. Throws Error.
bool has_open_size(const std::string& path);

}  // namespace detector::onnx
