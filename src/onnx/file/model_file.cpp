#include "onnx/file/model_file.h"

#include <algorithm>

namespace detector::onnx {
namespace {

const AttributeValue* find_attribute(const Operator& op, std::string_view name) {
  const auto found = op.attributes.find(name);
  return found == op.attributes.end() ? nullptr : &found->second;
}

}  // namespace

std::int64_t Operator::integer(std::string_view attribute, std::int64_t otherwise) const {
  const AttributeValue* value = find_attribute(*this, attribute);
  // A writer of proto3 leaves a zero out.
  return value == nullptr ? otherwise : value->integers.empty() ? 0 : value->integers[0];
}

float Operator::real(std::string_view attribute, float otherwise) const {
  const AttributeValue* value = find_attribute(*this, attribute);
  return value == nullptr ? otherwise : value->reals.empty() ? 0 : value->reals[0];
}

std::string Operator::text(std::string_view attribute, const std::string& otherwise) const {
  const AttributeValue* value = find_attribute(*this, attribute);
  return value == nullptr ? otherwise : value->text;
}

Integers Operator::integers(std::string_view attribute, const Integers& otherwise) const {
  const AttributeValue* value = find_attribute(*this, attribute);
  return value == nullptr ? otherwise : value->integers;
}

std::string Operator::describe() const {
  const std::string shown = in_quotes(type);
  return shown.substr(1, shown.size() - 2) + " " + in_quotes(name);
}

const Operator* ModelFile::producer_of(ValueId value) const {
  return value == kAbsent || values[value].producer < 0 ? nullptr : &operators[values[value].producer];
}

const Array* ModelFile::constant(ValueId value) const {
  if (value == kAbsent) return nullptr;
  const std::optional<Array>& array = values[value].constant;
  return array ? &*array : nullptr;
}

std::vector<bool> ModelFile::ancestors(const std::vector<ValueId>& wanted) const {
  std::vector<bool> needed(operators.size());
  const auto need = [&](const std::vector<ValueId>& some) {
    for (const ValueId value : some) {
      if (producer_of(value) != nullptr) needed[values[value].producer] = true;
    }
  };
  need(wanted);
  for (std::size_t index = operators.size(); index-- > 0;) {
    if (needed[index]) need(operators[index].inputs);
  }
  return needed;
}

std::string in_quotes(const std::string& text) {
  constexpr std::size_t kLongest = 100;
  std::string shown = text.substr(0, kLongest);
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char byte) { return byte < ' ' || byte > '~'; }, '?');
  return concat('"', shown, text.size() > kLongest ? "..." : "", '"');
}

}  // namespace detector::onnx
