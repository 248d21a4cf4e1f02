// An ONNX model while it is being put together, and its file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/floats.h"
#include "onnx/fields.h"
#include "onnx/wire.h"

namespace detector::onnx {

/// The operators are those of this set, which engines have read since 2021.
constexpr int kOpset = 13;

/// A tensor of the model. The default stands for an optional input that is left out.
struct Value {
  std::size_t id = 0;
};

struct Attribute {
  const char* name;
  std::variant<int, float, const char*, Integers> value;
};

class Document {
 public:
  Value input(const std::string& name, const Integers& dims);
  void output(const std::string& name, Value value, const Integers& dims);
  void metadata(const std::string& key, const std::string& text);

  /// The names of the tensors that follow start with this, so that a viewer shows where they came from.
  void set_scope(const std::string& scope) { scope_ = scope; }

  Value op(const char* type, std::vector<Value> inputs, std::vector<Attribute> attributes = {});

  /// `scales` is empty, or has a factor for each index of the first axis, which is applied as the file is written.
  Value floats(const Integers& dims, LazyFloats values, Floats scales = {});
  Value scalar(float value);
  Value integers(const Integers& values);

  /// "input 1x3x416x416, boxes 1x2535x4, scores 1x2535x80"
  const std::string& signature() const { return signature_; }

  /// Whole or not at all, and with no copy of the weights in memory. Throws Error.
  void write(const std::string& path) const;

 private:
  struct Name {
    std::string text;
    bool may_change = false;
  };
  struct Operator {
    const char* type;
    std::vector<Value> inputs;
    std::vector<Attribute> attributes;
    Value output;
  };
  struct Weights {
    std::string start;  ///< The graph's field, up to the first value.
    LazyFloats values;
    Floats scales;
  };

  Value new_value(const char* kind, bool may_be_renamed);
  void declare(int field, const std::string& name, const Integers& dims);
  Message graph_without_weights() const;

  std::string scope_;
  std::string signature_;
  std::vector<Name> names_ = {Name{}};  // By Value::id.
  std::vector<Operator> operators_;
  std::vector<Weights> weights_;
  Message graph_fields_;  // Those that are final as soon as they are given.
  Message model_fields_;
};

}  // namespace detector::onnx
