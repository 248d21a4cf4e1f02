#include "darknet/layer_reader.h"

#include <algorithm>
#include <limits>

#include "base/limits.h"
#include "base/text.h"

namespace detector::darknet {
namespace {

constexpr int kMaxValues = std::numeric_limits<int>::max();
constexpr int kMaxSide = 1 << 20;
constexpr std::uint64_t kMaxDerivedFloats = std::uint64_t{1} << 26;

std::string subject_of(const Section& section, const Outline& outline) {
  return concat("layer ", outline.layers.size(), " [", section.name.substr(0, 40), "]");
}

}  // namespace

LayerReader::LayerReader(const Section& section, Outline& outline, Warnings& warnings)
    : Keys(section, subject_of(section, outline), warnings),
      outline_(outline),
      subject_(subject_of(section, outline)) {}

std::vector<int> LayerReader::sources(std::string_view key) {
  std::vector<int> layers = integers(key, -kMaxLayers, kMaxLayers);
  if (layers.empty()) fail_as_missing(key);
  if (layers.size() > kMaxSources) {
    fail(key, concat(key, " lists ", layers.size(), " layers, over the limit of ", kMaxSources), "list fewer");
  }
  const auto own = static_cast<int>(outline_.layers.size());
  for (int& layer : layers) {
    if (layer < -own || layer >= own) {
      fail(key, concat(key, " refers to ", layer, ", which is not an earlier layer"),
           own == 0 ? "put another layer first" : concat("use 0 to ", own - 1, ", or -1 to ", -own, " to count back"));
    }
    if (layer < 0) layer += own;
  }
  return layers;
}

int LayerReader::source(std::string_view key) {
  const std::vector<int> layers = sources(key);
  if (layers.size() > 1) warn(line_of(key), concat("as in Darknet, only the first of ", key, " counts"), "list one");
  return layers.front();
}

Nonlinearity LayerReader::activation(std::string_view fallback) {
  std::string names;
  for (int i = 0; i < kActivationCount; ++i) names.append(name_of(static_cast<Activation>(i))).append(" ");
  names += "revleaky normalize_channels normalize_channels_softmax normalize_channels_softmax_maxval";
  const std::string name = word("activation", names, fallback, "relu");
  constexpr float kEpsilon = 0.0001F;
  using Kind = NormalizeChannels::Kind;
  if (name == "linear") return std::nullopt;
  if (name == "revleaky") return Activate{Activation::leaky};
  for (int i = 0; i < kActivationCount; ++i) {
    if (name == name_of(static_cast<Activation>(i))) return Activate{static_cast<Activation>(i)};
  }
  if (name == "normalize_channels") return NormalizeChannels{Kind::relu, kEpsilon};
  return NormalizeChannels{name == "normalize_channels_softmax" ? Kind::exp : Kind::shifted_exp, kEpsilon};
}

void LayerReader::refuse_flag(std::string_view key, std::string_view feature) {
  if (flag(key)) refuse(key, feature);
}

void LayerReader::refuse(std::string_view key, std::string_view feature) const {
  fail(key, concat(key, " (", feature, ") is not supported"), "use a network that was trained without it");
}

void LayerReader::fail_by_size(std::string_view key, const std::string& cause) const {
  throw SizeMismatch(line_of(key), concat(subject_, ": ", cause));
}

Shape LayerReader::checked_shape(std::int64_t c, std::int64_t h, std::int64_t w) const {
  if (c > kMaxChannels || std::max(h, w) > kMaxSide || c * h * w > kMaxValues) {
    fail("",
         concat("its output of ", c, "x", h, "x", w, " is over the limits of ", kMaxChannels, " channels, ", kMaxSide,
                " a side and ", kMaxValues, " values"),
         "check its keys, or use a smaller input");
  }
  return {static_cast<int>(c), static_cast<int>(h), static_cast<int>(w)};
}

Shape LayerReader::slide(const Window& window, int channels, const Shape& input) const {
  const int h = window.y.positions(input.h);
  const int w = window.x.positions(input.w);
  if (h == 0 || w == 0) {
    fail("size",
         concat("a window of ", window.x.size, "x", window.y.size, " is larger than its input of ", input.w, "x",
                input.h),
         "use a larger width and height, or more padding");
  }
  return checked_shape(channels, h, w);
}

std::uint64_t LayerReader::checked_floats(double count) const {
  if (count > kMaxValues) {
    fail("", concat("it needs ", fixed(count, 0), " weights, over the limit of ", kMaxValues), "check its keys");
  }
  return static_cast<std::uint64_t>(count);
}

void LayerReader::reserve_derived_floats(std::uint64_t count) {
  outline_.derived_floats += count;
  if (outline_.derived_floats <= kMaxDerivedFloats) return;
  fail("",
       concat("the layers have so many channels that their constants are over the limit of ",
              describe_bytes(kMaxDerivedFloats * sizeof(float))),
       "check the filters and the routes");
}

}  // namespace detector::darknet
