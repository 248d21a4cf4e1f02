#include "onnx/document.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/files.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "build_config.h"
#include "detector/error.h"
#include "onnx/fields.h"

namespace detector::onnx {
namespace {

constexpr int kIrVersion = 7;  // The one that came out with kOpset.

template <class Number>
std::string_view raw_bytes(const Number* numbers, std::size_t count) {
  return {reinterpret_cast<const char*>(numbers), count * sizeof(Number)};
}

Message encode(const Attribute& attribute) {
  using A = AttributeProto;
  Message message;
  message.text(A::name, attribute.name);
  std::visit(Overloaded{[&](int value) { message.integer(A::i, value).integer(A::type, A::kInt); },
                        [&](float value) { message.real(A::f, value).integer(A::type, A::kFloat); },
                        [&](const char* value) { message.text(A::s, value).integer(A::type, A::kString); },
                        [&](const Integers& values) {
                          for (const std::int64_t value : values) message.integer(A::ints, value);
                          message.integer(A::type, A::kInts);
                        }},
             attribute.value);
  return message;
}

Message tensor_without_data(const std::string& name, const Integers& dims, int type) {
  Message tensor;
  for (const std::int64_t dim : dims) tensor.integer(TensorProto::dims, dim);
  return tensor.integer(TensorProto::data_type, type).text(TensorProto::name, name);
}

void write_values(OutputFile& file, const LazyFloats& values, const Floats& scales) {
  std::vector<float> scaled;
  values.read_in_pieces([&](const Floats& piece, std::size_t first) {
    if (scales.empty()) return file.write(raw_bytes(piece.data(), piece.size()));
    const std::size_t run = values.size() / scales.size();
    scaled.clear();
    for (std::size_t at = 0; at < piece.size();) {
      const std::size_t row = (first + at) / run;
      const std::size_t end = std::min((row + 1) * run - first, piece.size());
      for (; at < end; ++at) scaled.push_back(piece[at] * scales[row]);
    }
    file.write(raw_bytes(scaled.data(), scaled.size()));
  });
}

}  // namespace

Value Document::input(const std::string& name, const Integers& dims) {
  declare(GraphProto::input, name, dims);
  names_.push_back({name});
  return {names_.size() - 1};
}

void Document::output(const std::string& name, Value value, const Integers& dims) {
  if (!names_[value.id].may_change) value = op("Identity", {value});
  names_[value.id] = {name};
  declare(GraphProto::output, name, dims);
}

void Document::metadata(const std::string& key, const std::string& text) {
  model_fields_.message(ModelProto::metadata_props,
                        Message().text(StringStringEntryProto::key, key).text(StringStringEntryProto::value, text));
}

Value Document::op(const char* type, std::vector<Value> inputs, std::vector<Attribute> attributes) {
  operators_.push_back({type, std::move(inputs), std::move(attributes), new_value(type, true)});
  return operators_.back().output;
}

Value Document::floats(const Integers& dims, LazyFloats values, Floats scales) {
  const Value value = new_value("floats", false);
  const std::uint64_t size = values.size() * sizeof(float);
  Message tensor = tensor_without_data(names_[value.id].text, dims, TensorProto::kFloat);
  tensor.announce(TensorProto::raw_data, size);
  const std::string start =
      Message().announce(GraphProto::initializer, tensor.encoded().size() + size).encoded() + tensor.encoded();
  weights_.push_back({start, std::move(values), std::move(scales)});
  return value;
}

Value Document::scalar(float value) { return floats({}, std::vector<float>{value}); }

Value Document::integers(const Integers& values) {
  const Value value = new_value("integers", false);
  Message tensor =
      tensor_without_data(names_[value.id].text, {static_cast<std::int64_t>(values.size())}, TensorProto::kInt64);
  graph_fields_.message(GraphProto::initializer,
                        tensor.bytes(TensorProto::raw_data, raw_bytes(values.data(), values.size())));
  return value;
}

void Document::write(const std::string& path) const {
  const Message graph = graph_without_weights();
  std::uint64_t graph_size = graph.encoded().size();
  for (const Weights& weights : weights_) graph_size += weights.start.size() + weights.values.size() * sizeof(float);

  // Fields may come in any order, and the graph comes last so that the weights can follow one by one.
  Message model;
  model.integer(ModelProto::ir_version, kIrVersion)
      .text(ModelProto::producer_name, "detector")
      .text(ModelProto::producer_version, DETECTOR_VERSION)
      .message(ModelProto::opset_import,
               Message().text(OperatorSetIdProto::domain, "").integer(OperatorSetIdProto::version, kOpset));
  const std::string start =
      model.encoded() + model_fields_.encoded() + Message().announce(ModelProto::graph, graph_size).encoded();
  if (const std::uint64_t size = start.size() + graph_size; size > kMaxMessageBytes) {
    throw Error({path}, concat("the model needs ", size, " bytes, over the limit of 2 GB for an ONNX file"),
                "export a network with fewer weights");
  }

  OutputFile file(path);
  file.write(start);
  file.write(graph.encoded());
  for (const Weights& weights : weights_) {
    file.write(weights.start);
    write_values(file, weights.values, weights.scales);
  }
  file.commit();
}

Value Document::new_value(const char* kind, bool may_be_renamed) {
  names_.push_back({concat(scope_, "/", kind, "_", names_.size()), may_be_renamed});
  return {names_.size() - 1};
}

void Document::declare(int field, const std::string& name, const Integers& dims) {
  using V = ValueInfoProto;
  Message shape;
  signature_ += (signature_.empty() ? "" : ", ") + name;
  for (const std::int64_t dim : dims) {
    signature_ += concat(shape.encoded().empty() ? " " : "x", dim);
    shape.message(V::dim, Message().integer(V::dim_value, dim));
  }
  const Message tensor = Message().integer(V::elem_type, TensorProto::kFloat).message(V::shape, shape);
  graph_fields_.message(field,
                        Message().text(V::name, name).message(V::type, Message().message(V::tensor_type, tensor)));
}

Message Document::graph_without_weights() const {
  Message graph = graph_fields_;
  graph.text(GraphProto::name, "network");
  for (const Operator& item : operators_) {
    const std::string& name = names_[item.output.id].text;
    Message node;
    for (const Value input : item.inputs) node.text(NodeProto::input, names_[input.id].text);
    node.text(NodeProto::output, name).text(NodeProto::name, name).text(NodeProto::op_type, item.type);
    for (const Attribute& attribute : item.attributes) node.message(NodeProto::attribute, encode(attribute));
    graph.message(GraphProto::node, node);
  }
  return graph;
}

}  // namespace detector::onnx
