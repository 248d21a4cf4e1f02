// What stands behind a Model.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "detector/model.h"
#include "graph/network.h"
#include "runtime/backend.h"

namespace detector {

struct Choice;
class Standby;

struct LoadedModel {
  /// `info`, until the CPU takes over from a GPU that failed.
  const ModelInfo& current_info() const;

  ModelInfo info;
  ModelFiles files;
  LogSink log;
  Preprocessing preprocessing;
  Postprocessing postprocessing;
  std::shared_ptr<const Plan> plan;
  /// Redoes a frame that overflowed FP16. Null unless the engine chose FP16 by itself.
  std::shared_ptr<const Plan> fp32_plan;
  std::shared_ptr<Standby> standby;   ///< Null unless the engine chose an OpenCL GPU by itself.
  std::vector<HeadDecoder> decoders;  ///< For callers that take the heads' tensors and decode them later.
  std::size_t output_values = 0;      ///< What `forward` returns for one image.
  int file_batch = 1;
};

/// The nodes of those layers; for none, the heads' inputs, or without a head the last layer.
std::vector<NodeId> chosen_outputs(const Network& network, const std::vector<int>& layers, const std::string& cfg);

/// All that does not depend on the device.
ModelInfo describe_network(const Network& network, const ModelFiles& files, const ModelOptions& options);

/// Chooses the device and the precision, and compiles. `files` gives the names, and the place for messages.
std::shared_ptr<const LoadedModel> load_model(Network network, const ModelFiles& files, const ModelOptions& options);

/// The same with another way to choose than `choose_device`.
using DeviceChooser = std::function<Choice(const Graph&, const ModelOptions&)>;
std::shared_ptr<const LoadedModel> load_model(Network network, const ModelFiles& files, const ModelOptions& options,
                                              const DeviceChooser& choose);

}  // namespace detector
