#include "onnx/network.h"

#include <malloc.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "onnx/conventions.h"
#include "onnx/file/float_form.h"
#include "onnx/file/parser.h"
#include "onnx/input_size.h"

namespace detector::onnx {
namespace {

constexpr std::int64_t kFirstOpset = 9;
constexpr const char* kWhatRuns = "detector runs YOLOv5 to YOLO26 and YOLOX, as docs/onnx.md describes";

void check_operators(const ModelFile& file) {
  if (file.opset < kFirstOpset) {
    throw Error({file.path}, concat("it uses operator set ", file.opset), "export it with a set from 11 to 20");
  }
  const std::vector<bool> needed = file.ancestors(file.outputs);
  for (std::size_t index = 0; index < needed.size(); ++index) {
    const Operator& op = file.operators[index];
    if (!needed[index] || Evaluator::knows(op.type)) continue;
    const bool tensorrt = op.type.find("_TRT") != std::string::npos;
    throw Error({file.path}, concat("the operator of the node ", op.describe(), " is not supported"),
                tensorrt ? "export the model without TensorRT's NMS" : kWhatRuns);
  }
}

bool starts_by_moving_channels(const ModelFile& file) {
  const auto first = std::find_if(file.operators.begin(), file.operators.end(),
                                  [](const Operator& op) { return op.type == "Conv" || op.type == "Transpose"; });
  return first != file.operators.end() && first->integers("perm") == Integers{0, 3, 1, 2};
}

/// The shape at which the file is read.
struct InputForm {
  Array array;
  bool channels_last = false;
  bool open_size = false;
};

/// `preferred` has the sides that the file leaves open.
InputForm input_form(const ModelFile& file, const Shape& preferred) {
  if (file.inputs.size() != 1) {
    throw Error({file.path}, concat("it has ", file.inputs.size(), " inputs, where a detector has one picture"),
                kWhatRuns);
  }
  const DeclaredInput& input = file.inputs[0];
  Integers dims = input.dims.empty() ? Integers(4) : input.dims;
  const std::string subject = concat("its input ", in_quotes(file.values[input.value].name));
  if (dims.size() != 4)
    throw Error({file.path}, concat(subject, " has ", dims.size(), " axes, where a batch of pictures has 4"),
                kWhatRuns);
  const ElementType type = element_type(input.type);
  if (!has_fraction(type) && type != ElementType::uint8) {
    throw Error({file.path}, subject + " takes integers that are not pixels",
                "export the model with an input of floats");
  }
  const bool channels_last = dims[3] > 0 && dims[3] <= kMaxPictureChannels && starts_by_moving_channels(file);
  const std::size_t rows = channels_last ? 1 : 2;
  const bool open_size = dims[rows] == 0 && dims[rows + 1] == 0;
  const Integers usual = channels_last ? Integers{1, preferred.h, preferred.w, preferred.c}
                                       : Integers{1, preferred.c, preferred.h, preferred.w};
  for (std::size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 0) dims[axis] = usual[axis];
  }
  if (dims[0] > kMaxBatch || std::max(dims[rows], dims[rows + 1]) > kMaxInputSide) {
    throw Error({file.path},
                concat(subject, " is ", describe_dims(dims), ", over the limit of ", kMaxInputSide,
                       " pixels a side or ", kMaxBatch, " pictures"),
                "export it at a smaller size");
  }
  return {Array(type, dims), channels_last, open_size};
}

[[noreturn]] void refuse_outputs(const Folding& folding) {
  constexpr std::size_t kMostShown = 6;
  const ModelFile& file = folding.file;
  std::string outputs;
  bool undecoded = false;
  for (std::size_t i = 0; i < std::min(file.outputs.size(), kMostShown); ++i) {
    const Array* array = folding.find(file.outputs[i]);
    outputs += concat(i == 0 ? "" : ", ", in_quotes(file.values[file.outputs[i]].name),
                      array == nullptr ? "" : " " + describe_dims(array->dims()));
    undecoded = array != nullptr && array->rank() >= 4 && (i == 0 || undecoded);
  }
  throw Error({file.path}, concat("its outputs (", outputs, ") fit no known detection head"),
              !undecoded            ? kWhatRuns
              : is_own_export(file) ? "export it without -raw"
                                    : "export it with its box decoding, which YOLOv7 calls --grid");
}

void check_options(const LoadOptions& options) {
  const bool given = options.width != 0 || options.height != 0;
  if (given &&
      (std::min(options.width, options.height) < 1 || std::max(options.width, options.height) > kMaxInputSide)) {
    throw Error(concat("the size is ", options.width, "x", options.height),
                concat("give sides from 1 to ", kMaxInputSide));
  }
}

void check_task(const std::string& path, const Graph& graph, std::optional<Task> wanted) {
  if (!wanted || graph.heads.empty() || graph.heads[0].formula.task == *wanted) return;
  throw Error({path},
              concat("its task is ", name_of(graph.heads[0].formula.task), ", so it cannot do ", name_of(*wanted)),
              "leave the task out, or use a model that was trained for it");
}

/// Negative layers count back from the last map, so they are maps or nothing.
std::vector<ValueId> values_of_layers(const Folding& folding, const std::vector<int>& layers) {
  const std::vector<Operator>& operators = folding.file.operators;
  std::vector<ValueId> values;
  for (const int layer : layers) {
    if (layer < 0 || layer >= static_cast<int>(operators.size()) || !folding.runs(layer)) continue;
    const Array* result = folding.find(operators[layer].outputs[0]);
    if (result != nullptr && result->rank() == 4) values.push_back(operators[layer].outputs[0]);
  }
  return values;
}

void take_names(Network& network, std::vector<std::string> names, const std::string& path, const LogSink& log) {
  const auto classes = static_cast<std::size_t>(network.graph.classes());
  if (names.empty() || classes == 0) return;
  if (names.size() != classes) {
    warn(log, {path}, concat("its metadata names ", names.size(), " classes, but its heads have ", classes),
         "give a .names file");
  }
  names.resize(classes);
  for (std::size_t id = 0; id < classes; ++id) {
    if (names[id].empty()) names[id] = std::to_string(id);
  }
  network.names = std::move(names);
}

/// YOLOv7's files claim an open size, but hold the grid of the size that they were exported at, and do not say which.
Folding fold(const ModelFile& file, const InputForm& input, const LoadOptions& options) {
  try {
    return {file, input.array, options.most_work};
  } catch (const Error& failure) {
    if (!input.open_size) throw;
    if (options.width > 0) return {file, input_form(file, {3, options.height, options.width}).array, options.most_work};
    throw Error(
        concat(failure.what(), ". Its input's size is open, and was taken to be ", describe_dims(input.array.dims())),
        "if it was exported at another size, give that one");
  }
}

Network read(const std::string& path, const LoadOptions& options) {
  ModelFile file = read_model_file(path);
  const bool quantized = to_float_form(file);
  check_operators(file);
  const InputForm input = input_form(file, preferred_size(file));
  Folding folding = fold(file, input, options);
  const std::vector<ValueId> wanted = values_of_layers(folding, options.layers);
  Body body = lower_body(folding, {input.channels_last, is_own_export(file), wanted});
  std::vector<std::string> names = names_in(file, options.log);
  const HeadHints hints{is_own_export(file), quantized, static_cast<int>(names.size()), options.task == Task::detect};
  const std::optional<Selection> selection = add_heads(folding, body, hints);
  if (!selection && options.layers.empty()) refuse_outputs(folding);
  check_task(path, body.graph, options.task);

  Network network{std::move(body.graph)};
  for (const Operator& op : file.operators) network.layers.push_back(body.maps[op.outputs[0]]);
  while (!network.layers.empty() && network.layers.back() == kNoNode) network.layers.pop_back();
  take_names(network, std::move(names), path, options.log);
  apply_conventions(network, file, selection.value_or(Selection()));
  network.batch = static_cast<int>(input.array.dims()[0]);
  network.quantized = quantized;
  network.side_files = file.side_files;
  network.size_step = input.open_size && selection ? largest_stride(network.graph) : 0;

  Shape size = network.graph.input_shape();
  if (options.width > 0) {
    size = {size.c, options.height, options.width};
  } else if (network.size_step > 0 && options.picture_width > 0 && options.picture_height > 0) {
    size = tightest_input(size, network.size_step, options.picture_width, options.picture_height);
  }
  std::vector<NodeId> nodes;
  const auto count = static_cast<int>(network.layers.size());
  for (const int layer : options.layers) {
    const NodeId node = layer < -count || layer >= count ? kNoNode : network.layers[layer < 0 ? count + layer : layer];
    if (node != kNoNode) nodes.push_back(node);
  }
  resize_network(network, size.w, size.h, nodes, path);
  return network;
}

}  // namespace

bool has_open_size(const std::string& path) {
  try {
    const ModelFile file = read_model_file(path);
    return input_form(file, preferred_size(file)).open_size;
  } catch (const Unfit&) {  // Loading will say why.
    return false;
  }
}

Network load_network(const std::string& path, const LoadOptions& options) {
  check_options(options);
  try {
    Network network = read(path, options);
#ifdef __GLIBC__
    malloc_trim(0);  // The evaluator's tensors have been freed, but would stay resident beside the network's.
#endif
    return network;
  } catch (const Unfit& unfit) {
    throw Error({path}, unfit.what(), kWhatRuns);
  } catch (const OverLimit& limit) {
    throw Error({path}, concat(limit.what(), ", which is the limit"), "export it with a smaller size and batch");
  }
}

}  // namespace detector::onnx
