#include "onnx/file/parser.h"

#include <algorithm>
#include <memory>
#include <unordered_map>

#include "darknet/text_file.h"
#include "detector/error.h"
#include "onnx/file/tensors.h"

namespace detector::onnx {
namespace {

constexpr std::size_t kMaxOperands = 4096;
constexpr std::size_t kMaxEntries = 256;  // Of attributes, of metadata, and of a graph's outputs.

/// A limit of ours, unlike other Unfit bytes, is no sign of damage.
void check_limit(const std::string& path, std::size_t count, std::size_t limit, const char* what) {
  if (count > limit)
    throw Error({path}, concat("it has more than ", limit, " ", what, ", which is the limit"),
                "export a YOLO model by itself");
}

std::optional<FieldReader> child(FieldReader message, int number) {
  while (message.next()) {
    if (message.number() == number) return message.message();
  }
  return std::nullopt;
}

/// The last of a message's texts with that number, as protobuf has it.
std::string text_in(FieldReader message, int number) {
  std::string text;
  while (message.next()) {
    if (message.number() == number) text = message.text();
  }
  return text;
}

/// Whether the graph is some constants, and then one node of that type.
bool only_does(FieldReader graph, const char* type) {
  std::string last = "Constant";
  while (graph.next()) {
    if (graph.number() == GraphProto::node &&
        std::exchange(last, text_in(graph.message(), NodeProto::op_type)) != "Constant")
      return false;
  }
  return last == type;
}

/// The first branch of an If that chooses between Squeeze and Identity.
std::optional<FieldReader> squeezing_branch(FieldReader node) {
  if (text_in(node, NodeProto::op_type) != "If") return std::nullopt;
  std::optional<FieldReader> squeezing;
  bool otherwise_passes = false;
  while (node.next()) {
    const std::optional<FieldReader> graph =
        node.number() == NodeProto::attribute ? child(node.message(), AttributeProto::g) : std::nullopt;
    const std::string name = graph ? text_in(node.message(), AttributeProto::name) : "";
    if (graph && name == "then_branch" && only_does(*graph, "Squeeze")) squeezing.emplace(*graph);
    if (graph && name == "else_branch") otherwise_passes = only_does(*graph, "Identity");
  }
  return otherwise_passes ? squeezing : std::nullopt;
}

Array constant_of(const Operator& op) {
  for (const auto& [name, value] : op.attributes) {
    const auto count = static_cast<std::int64_t>(value.reals.size() + value.integers.size());
    const Integers dims = name == "value_floats" || name == "value_ints" ? Integers{count} : Integers{};
    if (value.tensor) return *value.tensor;
    if (name == "value_float" || name == "value_floats") return {ElementType::float32, dims, LazyFloats(value.reals)};
    if (name == "value_int" || name == "value_ints") return {ElementType::int64, dims, value.integers};
  }
  throw Unfit("the node ", op.describe(), " holds no numbers");
}

class Parser {
 public:
  explicit Parser(const std::shared_ptr<const RandomAccessFile>& file) : source_(*file), tensors_(file) {
    model_.path = file->path();
  }

  ModelFile parse() && {
    bool has_graph = false;
    for (FieldReader field(source_, {0, source_.file().size()}); field.next();) {
      switch (field.number()) {
        case ModelProto::producer_name: model_.producer = field.text(); break;
        case ModelProto::opset_import: read_opset(field.message()); break;
        case ModelProto::metadata_props: model_.metadata.insert(read_entry(field.message())); break;
        case ModelProto::graph:
          read_graph(field.message());
          has_graph = true;
          break;
        default: break;
      }
      limit(model_.metadata.size(), kMaxEntries, "entries of metadata");
    }
    if (!has_graph || model_.opset == 0) throw Unfit("it has no ", has_graph ? "operator set" : "graph");
    model_.side_files = tensors_.side_files();
    connect();
    return std::move(model_);
  }

 private:
  void limit(std::size_t count, std::size_t most, const char* what) const {
    check_limit(model_.path, count, most, what);
  }

  ValueId id_of(const std::string& name) {
    if (name.empty()) return kAbsent;
    const auto [entry, added] = ids_.emplace(name, static_cast<ValueId>(model_.values.size()));
    if (added) model_.values.push_back({name});
    limit(model_.values.size(), kMaxValues, "tensors");
    return entry->second;
  }

  FileValue& value_called(const std::string& name) {
    if (name.empty()) throw Unfit("a tensor has no name");
    return model_.values[id_of(name)];
  }

  void read_opset(FieldReader opset) {
    std::string domain;
    std::int64_t version = 0;
    while (opset.next()) {
      if (opset.number() == OperatorSetIdProto::domain) domain = opset.text();
      if (opset.number() == OperatorSetIdProto::version) version = opset.integer();
    }
    if (domain.empty() || domain == "ai.onnx") model_.opset = version;
  }

  void read_graph(FieldReader graph) {
    read_contents(graph);
    while (graph.next()) {
      if (graph.number() == GraphProto::input) model_.inputs.push_back(read_declaration(graph.message()));
      if (graph.number() == GraphProto::output) model_.outputs.push_back(read_declaration(graph.message()).value);
      limit(model_.inputs.size(), kMaxValues, "inputs");
      limit(model_.outputs.size(), kMaxEntries, "outputs");
    }
  }

  void read_contents(FieldReader graph) {
    while (graph.next()) {
      if (graph.number() == GraphProto::node) read_node(graph.message());
      if (graph.number() == GraphProto::initializer) {
        NamedArray tensor = tensors_.read(graph.message());
        value_called(tensor.name).constant = std::move(tensor.array);
      }
      limit(model_.operators.size(), kMaxOperators, "nodes");
    }
  }

  /// PyTorch writes the `squeeze` of a side that it does not know as an If, between Squeeze and Identity.
  void read_conditional_squeeze(FieldReader node, FieldReader branch) {
    read_contents(branch);
    Operator& squeeze = model_.operators.back();
    squeeze.attributes[kIfOneAttribute].integers = {1};
    while (node.next()) {
      if (node.number() == NodeProto::output && !node.text().empty()) squeeze.outputs = {id_of(node.text())};
    }
  }

  void read_node(FieldReader node) {
    if (const std::optional<FieldReader> branch = squeezing_branch(node))
      return read_conditional_squeeze(node, *branch);
    Operator op;
    std::string domain;
    while (node.next()) {
      switch (node.number()) {
        case NodeProto::input: op.inputs.push_back(id_of(node.text())); break;
        case NodeProto::output: op.outputs.push_back(id_of(node.text())); break;
        case NodeProto::name: op.name = node.text(); break;
        case NodeProto::op_type: op.type = node.text(); break;
        case NodeProto::domain: domain = node.text(); break;
        case NodeProto::attribute: op.attributes.insert(read_attribute(node.message())); break;
        default: break;
      }
      limit(op.inputs.size() + op.outputs.size(), kMaxOperands, "inputs and outputs on one node");
      limit(op.attributes.size(), kMaxEntries, "attributes on one node");
    }
    if (!domain.empty() && domain != "ai.onnx") op.type = domain + "." + op.type;
    if (op.outputs.empty() || op.outputs[0] == kAbsent) throw Unfit("the node ", op.describe(), " has no output");
    if (op.name.empty()) op.name = model_.values[op.outputs[0]].name;
    if (op.type == "Constant") model_.values[op.outputs[0]].constant = constant_of(op);
    model_.operators.push_back(std::move(op));
  }

  std::pair<std::string, AttributeValue> read_attribute(FieldReader field) {
    std::string name;
    AttributeValue value;
    while (field.next()) {
      switch (field.number()) {
        case AttributeProto::name: name = field.text(); break;
        case AttributeProto::f: value.reals = {field.real()}; break;
        case AttributeProto::i: value.integers = {field.integer()}; break;
        case AttributeProto::s: value.text = field.text(); break;
        case AttributeProto::t: value.tensor = tensors_.read(field.message()).array; break;
        case AttributeProto::ints: field.append_to(value.integers); break;
        case AttributeProto::floats: {
          const Extent bytes = field.bytes();
          const std::size_t before = value.reals.size();
          value.reals.resize(before + bytes.size / sizeof(float));
          source_.file().read(bytes.offset, (value.reals.size() - before) * sizeof(float), value.reals.data() + before);
          break;
        }
        default: break;
      }
    }
    return {name, std::move(value)};
  }

  DeclaredInput read_declaration(FieldReader field) {
    using V = ValueInfoProto;
    DeclaredInput declared;
    while (field.next()) {
      if (field.number() == V::name) declared.value = id_of(field.text());
      if (field.number() != V::type) continue;
      for (std::optional<FieldReader> tensor = child(field.message(), V::tensor_type); tensor && tensor->next();) {
        if (tensor->number() == V::elem_type) declared.type = tensor->integer();
        if (tensor->number() == V::shape) declared.dims = read_dims(tensor->message());
      }
    }
    if (declared.value == kAbsent) throw Unfit("an input or output has no name");
    return declared;
  }

  Integers read_dims(FieldReader shape) const {
    Integers dims;
    while (shape.next()) {
      if (shape.number() != ValueInfoProto::dim) continue;
      dims.push_back(0);
      limit(dims.size(), kMaxRank, "axes in a tensor");
      for (FieldReader dim = shape.message(); dim.next();) {
        if (dim.number() == ValueInfoProto::dim_value) dims.back() = std::max<std::int64_t>(dim.integer(), 0);
      }
    }
    return dims;
  }

  /// ONNX asks for its nodes in order, but tools that edit graphs do not all keep to that, and ONNX Runtime sorts them.
  void connect() {
    std::vector<DeclaredInput>& inputs = model_.inputs;
    const auto is_weight = [&](const DeclaredInput& input) { return model_.constant(input.value) != nullptr; };
    inputs.erase(std::remove_if(inputs.begin(), inputs.end(), is_weight), inputs.end());
    std::vector<bool> ready(model_.values.size());
    for (const DeclaredInput& input : inputs) ready[input.value] = true;
    for (std::size_t id = 0; id < ready.size(); ++id) ready[id] = ready[id] || model_.values[id].constant;

    std::vector<Operator> unsorted = std::exchange(model_.operators, {});
    std::vector<std::vector<std::size_t>> waiting(ready.size());
    std::vector<std::size_t> missing(unsorted.size());
    for (std::size_t index = 0; index < unsorted.size(); ++index) {
      for (const ValueId input : unsorted[index].inputs) {
        if (input == kAbsent || ready[input]) continue;
        waiting[input].push_back(index);
        ++missing[index];
      }
      for (std::vector<std::size_t> due(missing[index] == 0 ? 1 : 0, index); !due.empty();) {
        Operator& op = unsorted[due.back()];
        due.pop_back();
        for (const ValueId output : op.type == "Constant" ? std::vector<ValueId>() : op.outputs) {
          if (output == kAbsent) continue;
          if (ready[output]) throw Unfit("the tensor ", in_quotes(model_.values[output].name), " is given twice");
          ready[output] = true;
          model_.values[output].producer = static_cast<int>(model_.operators.size());
          for (const std::size_t reader : waiting[output]) {
            if (--missing[reader] == 0) due.push_back(reader);
          }
        }
        model_.operators.push_back(std::move(op));
      }
    }
    for (const ValueId output : model_.outputs) {
      if (!ready[output])
        throw Unfit("the output ", in_quotes(model_.values[output].name), " needs a tensor that nothing gives");
    }
  }

  ByteSource source_;
  TensorReader tensors_;
  ModelFile model_;
  std::unordered_map<std::string, ValueId> ids_;
};

/// Files that people get in place of a model.
void refuse_lookalikes(const RandomAccessFile& file) {
  const std::string start = file.read_up_to(0, 512);
  const auto has = [&start](std::size_t at, std::string_view text) {
    return start.size() >= at && start.compare(at, text.size(), text) == 0;
  };
  const auto refuse = [&file](const std::string& cause, const char* remedy) {
    throw Error({file.path()}, cause, remedy);
  };
  if (start.empty()) refuse("the file is empty", "export or download it again");
  if (const std::string_view mishap = darknet::download_mishap(start); !mishap.empty()) {
    refuse(concat("this is ", mishap), "download the raw file again");
  }
  if (has(0, "PK\3\4")) {
    refuse("this is a ZIP archive, as a PyTorch checkpoint is, and not ONNX",
           "unpack it, or run `yolo export model=FILE.pt format=onnx`");
  }
  if (has(4, "TFL3")) refuse("this is a TensorFlow Lite file, not ONNX", "run `yolo export model=FILE.pt format=onnx`");
  if (file.size() > kMaxMessageBytes)
    refuse("it is over ONNX's limit of 2 GB", "export it with its weights in an external file");
}

}  // namespace

std::pair<std::string, std::string> read_entry(FieldReader entry) {
  std::pair<std::string, std::string> pair;
  while (entry.next()) {
    if (entry.number() == StringStringEntryProto::key) pair.first = entry.text();
    if (entry.number() == StringStringEntryProto::value) pair.second = entry.text();
  }
  return pair;
}

ModelFile read_model_file(const std::string& path) {
  const auto file = std::make_shared<const RandomAccessFile>(path);
  refuse_lookalikes(*file);
  try {
    return Parser(file).parse();
  } catch (const Unfit& unfit) {
    throw Error({path}, concat("this is not a whole ONNX model: ", unfit.what()), "download or export it again");
  }
}

}  // namespace detector::onnx
