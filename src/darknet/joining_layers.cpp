// The layers that read earlier layers.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "base/text.h"
#include "darknet/layer_reader.h"

namespace detector::darknet {
namespace {

void require_same_map(LayerReader& reader, std::string_view key, const std::string& name, const Shape& shape,
                      const std::vector<int>& others) {
  for (const int layer : others) {
    const Shape other = reader.shape_of(layer);
    if (other.h == shape.h && other.w == shape.w) continue;
    reader.fail_by_size(key, concat("it joins ", name, " (", shape.w, "x", shape.h, ") and layer ", layer, " (",
                                    other.w, "x", other.h, "), which differ in size"));
  }
}

enum class Normalization { none, relu, softmax };

/// From the stored [term] or [term][channel] to [term][channel], normalised across the terms.
std::vector<float> shortcut_weights(const Floats& stored, std::size_t terms, std::size_t channels, Normalization how) {
  std::vector<float> weights(terms * channels);
  std::vector<double> column(terms);
  for (std::size_t c = 0; c < channels; ++c) {
    for (std::size_t t = 0; t < terms; ++t) column[t] = stored[stored.size() == terms ? t : t * channels + c];
    double sum = 1;
    if (how != Normalization::none) {
      const double largest = *std::max_element(column.begin(), column.end());
      sum = 0.0001;
      for (double& u : column) {
        u = how == Normalization::relu ? std::max(u, 0.001) : std::exp(u - largest);
        sum += u;
      }
    }
    for (std::size_t t = 0; t < terms; ++t) weights[t * channels + c] = static_cast<float>(column[t] / sum);
  }
  return weights;
}

Layer product(LayerReader& reader, int from, const Shape& needed) {
  if (reader.input() != needed) {
    reader.fail("from",
                concat("to multiply layer ", from, " (", describe(reader.shape_of(from)),
                       ") the previous layer must be ", describe(needed), ", but it is ", describe(reader.input())),
                "correct `from`, or the filters before it");
  }
  const Nonlinearity activation = reader.activation("linear");
  return {reader.shape_of(from), [=](Lowering& to) {
            return to.activate(activation, to.add(Multiply{}, {to.output_of(from), to.previous()}));
          }};
}

}  // namespace

Layer read_route(LayerReader& reader) {
  const std::vector<int> sources = reader.sources("layers");
  const int groups = reader.integer("groups", 1, 1, kMaxChannels);
  const int group = reader.integer("group_id", 0, 0, groups - 1);
  const Shape first = reader.shape_of(sources.front());
  require_same_map(reader, "layers", concat("layer ", sources.front()), first, sources);
  std::int64_t channels = 0;
  for (const int layer : sources) {
    const int own = reader.shape_of(layer).c;
    if (own % groups != 0) {
      reader.fail("groups", concat("groups=", groups, " does not divide the ", own, " channels of layer ", layer),
                  "correct groups or layers");
    }
    channels += own / groups;
  }
  reader.reserve_derived_floats(sources.size() * sizeof(Node) / sizeof(float));
  return {reader.checked_shape(channels, first.h, first.w), [=](Lowering& to) {
            std::vector<NodeId> parts;
            for (const int layer : sources) {
              const NodeId whole = to.output_of(layer);
              const int run = to.shape(whole).c / groups;
              parts.push_back(groups == 1 ? whole : to.add(Slice{group * run, run}, {whole}));
            }
            return parts.size() == 1 ? parts.front() : to.add(Concat{}, parts);
          }};
}

Layer read_shortcut(LayerReader& reader) {
  const Shape in = reader.input();
  const std::vector<int> sources = reader.sources("from");
  require_same_map(reader, "from", "the previous layer", in, sources);
  const Nonlinearity activation = reader.activation("linear");
  const std::string type = reader.word("weights_type", "none per_feature per_layer per_channel", "none", "");
  const std::string norm = reader.word("weights_normalization", "none relu avg_relu softmax", "none", "");
  const Normalization how = norm == "none"      ? Normalization::none
                            : norm == "softmax" ? Normalization::softmax
                                                : Normalization::relu;
  const std::size_t terms = sources.size() + 1;
  const std::size_t stored = type == "none" ? 0 : type == "per_channel" ? terms * in.c : terms;
  if (stored > 0) reader.reserve_derived_floats(terms * in.c);
  const auto lower = [=](Lowering& to) {
    std::vector<NodeId> inputs{to.previous()};
    for (const int layer : sources) inputs.push_back(to.output_of(layer));
    Add sum;
    if (stored > 0) sum.weights = shortcut_weights(to.take(Role::scale, stored), terms, in.c, how);
    return to.activate(activation, to.add(std::move(sum), std::move(inputs)));
  };
  return {in, lower, stored};
}

Layer read_scale_channels(LayerReader& reader) {
  const int from = reader.source("from");
  const Shape out = reader.shape_of(from);
  return product(reader, from, reader.flag("scale_wh") ? Shape{1, out.h, out.w} : Shape{out.c, 1, 1});
}

Layer read_sam(LayerReader& reader) {
  const int from = reader.source("from");
  require_same_map(reader, "from", "the previous layer", reader.input(), {from});
  return product(reader, from, reader.shape_of(from));
}

}  // namespace detector::darknet
