// The layers that keep their input's shape and have no weights.
#include "base/text.h"
#include "darknet/layer_reader.h"

namespace detector::darknet {

Layer read_identity(LayerReader& reader) {
  return {reader.input(), [](Lowering& to) { return to.previous(); }};
}

Layer read_activation(LayerReader& reader) {
  const Nonlinearity activation = reader.activation("linear");
  return {reader.input(), [=](Lowering& to) { return to.activate(activation, to.previous()); }};
}

Layer read_softmax(LayerReader& reader) {
  if (reader.find("tree") != nullptr) reader.refuse("tree", "a hierarchy of classes");
  reader.refuse_flag("spatial", "a softmax for each pixel");
  const Shape in = reader.input();
  const Softmax softmax{reader.integer("groups", 1, 1, static_cast<int>(in.size())), reader.real("temperature", 1)};
  if (in.size() % softmax.groups != 0) {
    reader.fail("groups", concat("groups=", softmax.groups, " does not divide its ", in.size(), " input values"),
                "correct groups");
  }
  if (softmax.temperature <= 0)
    reader.fail("temperature", "the temperature is not above 0", "use 1 for a plain softmax");
  return {in, [=](Lowering& to) { return to.add(softmax, {to.previous()}); }};
}

}  // namespace detector::darknet
