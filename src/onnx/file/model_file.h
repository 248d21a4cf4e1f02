// What an ONNX file says, before any of it is understood.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "onnx/file/array.h"

namespace detector::onnx {

constexpr std::size_t kMaxOperators = 50'000;
constexpr std::size_t kMaxValues = 200'000;

/// A position in ModelFile::values.
using ValueId = int;
/// An optional input or output that is left out.
constexpr ValueId kAbsent = -1;

/// A single number counts as a list of one.
struct AttributeValue {
  Integers integers;
  std::vector<float> reals;
  std::string text;
  std::optional<Array> tensor;
};

/// ONNX calls it a node.
struct Operator {
  std::string type;  ///< With its domain in front, unless that is the standard one: "com.microsoft.QLinearAdd".
  std::string name;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  std::map<std::string, AttributeValue, std::less<>> attributes;

  ValueId input(std::size_t index) const { return index < inputs.size() ? inputs[index] : kAbsent; }

  // An attribute, or `otherwise` if there is none.
  std::int64_t integer(std::string_view attribute, std::int64_t otherwise) const;
  float real(std::string_view attribute, float otherwise) const;
  std::string text(std::string_view attribute, const std::string& otherwise) const;
  Integers integers(std::string_view attribute, const Integers& otherwise = {}) const;

  /// `Conv "/model.0/conv/Conv"`
  std::string describe() const;
};

struct FileValue {
  std::string name;
  std::optional<Array> constant;  ///< From an initializer or a Constant node.
  int producer = -1;              ///< A position in ModelFile::operators.
};

struct DeclaredInput {
  ValueId value = kAbsent;
  std::int64_t type = 0;
  Integers dims;  ///< 0 for a side that is left open.
};

/// Each value is given once, and before it is used. Operators that no output depends on may be present.
struct ModelFile {
  std::string path;
  std::string producer;
  std::int64_t opset = 0;
  std::map<std::string, std::string, std::less<>> metadata;
  std::vector<FileValue> values;
  std::vector<Operator> operators;
  std::vector<DeclaredInput> inputs;  ///< Without the weights that some exporters list here.
  std::vector<ValueId> outputs;
  std::vector<std::string> side_files;

  /// Null for an input or a constant.
  const Operator* producer_of(ValueId value) const;
  /// Null if the file holds no constant for it.
  const Array* constant(ValueId value) const;
  /// For each operator, whether any of these values depends on it.
  std::vector<bool> ancestors(const std::vector<ValueId>& wanted) const;
};

/// A Squeeze with this attribute leaves a side that is not 1 as it is.
constexpr const char* kIfOneAttribute = "detector.if_one";

/// A text of the file, in quotes and fit for a message: short, and without control characters.
std::string in_quotes(const std::string& text);

}  // namespace detector::onnx
