// From a model's files to a network. The engine knows file formats only through this. These functions throw Error.
#pragma once

#include <string>
#include <vector>

#include "darknet/network.h"
#include "detector/model.h"
#include "graph/network.h"

namespace detector {

/// Whether the model is one ONNX file, rather than a .cfg and its weights.
bool is_onnx(const ModelFiles& files);

/// Throws for a checkpoint or another engine's file, by its name, with the command that exports it as ONNX.
void refuse_other_formats(const std::string& path);

/// Whether the model is an ONNX file that leaves its input's size open. It is much quicker than `read_network`.
bool has_open_size(const ModelFiles& files);

Network read_network(const ModelFiles& files, const ModelOptions& options);

/// One for each class: from `files.names`, or else from the network.
std::vector<std::string> class_names(const Network& network, const ModelFiles& files, const LogSink& log);

darknet::LoadOptions load_options(const ModelOptions& options);

}  // namespace detector
