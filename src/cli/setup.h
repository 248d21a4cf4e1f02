// What the commands that run a model share.
#pragma once

#include <optional>
#include <vector>

#include "cli/arguments.h"
#include "detector/context.h"
#include "detector/model.h"
#include "detector/tiling.h"
#include "engine/sizing.h"
#include "io/dataset.h"
#include "io/device_text.h"
#include "io/output_guard.h"

namespace detector::cli {

using io::precision_name;
using io::simulated_note;

/// Loads the model of a command that reports boxes. Throws if the network has no detection head.
Model load_detector(const Arguments& arguments);
/// The same, with each worker's share of the threads, and an input that fits the pictures if the model allows it.
Model load_detector(const Arguments& arguments, const Workload& workload, const PictureSizeQuery& picture_size);

/// `arguments.detect` with the model's defaults and -thresh, -classes and -ignore_zone. Throws UsageError for an
/// unknown class.
DetectOptions detect_options(const Arguments& arguments, const ModelInfo& model);
/// The same for one of `arguments.sources`.
DetectOptions detect_options(const Arguments& arguments, const SourceArguments& source, const ModelInfo& model);

/// Nothing without -tile. A tile has the network's shape, and -tile_size is its longer side.
std::optional<TileOptions> tile_options(const Arguments& arguments);

/// The pictures that DATA, the inputs and -split name.
io::Dataset open_dataset(const Arguments& arguments, io::Purpose purpose);

/// Protects the model's files, those that a .data file names, -config, stdin, `arguments.inputs`, and the data set's
/// files.
io::OutputGuard guard_inputs(const Arguments& arguments, const io::Dataset& dataset = {});
/// Also the files that hold the model's external weights.
io::OutputGuard guard_inputs(const Arguments& arguments, const Model& model, const io::Dataset& dataset = {});

}  // namespace detector::cli
