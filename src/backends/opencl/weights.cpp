#include "backends/opencl/weights.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/half.h"
#include "base/text.h"
#include "detector/error.h"

namespace detector::opencl {
namespace {

template <class T>
void put(unsigned char* values, std::size_t index, T value) {
  std::memcpy(values + index * sizeof value, &value, sizeof value);
}

}  // namespace

Blocking::Blocking(const Conv& conv, int input_channels)
    : channels(input_channels),
      taps(conv.window.taps()),
      group_filters(conv.filters / conv.groups),
      group_channels(input_channels / conv.groups),
      blocks((conv.filters + kBlock - 1) / kBlock) {
  for (int first = 0; first < conv.filters; first += kBlock) {
    const int last = std::min(first + kBlock, conv.filters) - 1;
    const int start = first / group_filters * group_channels / kQuad * kQuad;
    span = std::max(span, padded((last / group_filters + 1) * group_channels) - start);
  }
}

int Blocking::first_channel(int block) const {
  return std::min(block * kBlock / group_filters * group_channels / kQuad * kQuad, padded(channels) - span);
}

std::size_t Blocking::packed_bytes(std::size_t value_bytes) const {
  return (sizeof(float) + value_bytes * taps * span) * blocks * kBlock;
}

Bytes pack_filters(const Conv& conv, const Blocking& blocking, bool half, int layer) {
  Bytes packed(blocking.packed_bytes(half ? sizeof(Half) : sizeof(float)));
  std::memcpy(packed.data(), conv.bias.data(), conv.filters * sizeof(float));
  unsigned char* weights = packed.data() + sizeof(float) * blocking.blocks * kBlock;
  const Floats stored = conv.weights.read();
  const float* source = stored.data();
  float largest = 0;
  for (int filter = 0; filter < conv.filters; ++filter) {
    const int block = filter / kBlock;
    const int first = filter / blocking.group_filters * blocking.group_channels - blocking.first_channel(block);
    for (int c = first; c < first + blocking.group_channels; ++c) {
      for (int tap = 0; tap < blocking.taps; ++tap) {
        const float weight = *source++ * conv.scale[filter];
        const std::size_t row = (static_cast<std::size_t>(block) * blocking.taps + tap) * blocking.span + c;
        if (half) {
          largest = std::max(largest, std::abs(weight));
          put(weights, row * kBlock + filter % kBlock, to_half(weight));
        } else {
          put(weights, row * kBlock + filter % kBlock, weight);
        }
      }
    }
  }
  if (largest > kLargestHalf) {
    throw Error(concat("layer ", layer, " has a weight of ", largest, ", beyond FP16's ", kLargestHalf),
                "use the precision fp32");
  }
  return packed;
}

Bytes pack_depthwise(const Conv& conv) {
  const std::size_t taps = conv.window.taps();
  const std::size_t row = padded(conv.filters);
  const Floats weights = conv.weights.read();
  Bytes packed((1 + taps) * row * sizeof(float));
  for (int c = 0; c < conv.filters; ++c) {
    put(packed.data(), c, conv.bias[c]);
    for (std::size_t tap = 0; tap < taps; ++tap) {
      put(packed.data(), (1 + tap) * row + c, weights[c * taps + tap] * conv.scale[c]);
    }
  }
  return packed;
}

Bytes pack_rows(const std::vector<Row>& rows, int channels) {
  const std::size_t stride = padded(channels);
  Bytes packed(rows.size() * stride * sizeof(float));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (int c = 0; c < channels; ++c) {
      put(packed.data(), i * stride + c, rows[i].values != nullptr ? rows[i].values[c] : rows[i].fill);
    }
  }
  return packed;
}

Bytes pack_head(const HeadDecoder& decoder, const RecordFormat& format) {
  static_assert(sizeof(Record) == sizeof(CandidateRecord));
  const HeadFormula& from = decoder.head.formula;
  const std::vector<Anchor>& anchors = decoder.head.anchors;
  Formula to{};
  to.kind = static_cast<int>(from.kind);
  to.task = static_cast<int>(from.task);
  to.slots = static_cast<int>(anchors.size());
  to.first_index = decoder.first_index;
  to.first_class = first_class_channel(from);
  to.classes = format.classes;
  to.scores = format.scores;
  to.extras = format.extras;
  to.bins = from.bins;
  to.keypoint_values = from.keypoint_values;
  to.new_coords = static_cast<int>(from.new_coords);
  to.softmax = static_cast<int>(from.softmax);
  to.drop_unsure = static_cast<int>(from.drop_unsure);
  to.best_class_only = static_cast<int>(from.best_class_only);
  to.squashed_angle = static_cast<int>(from.squashed_angle);
  to.scale_xy = from.scale_xy;
  to.keypoint_scale = from.keypoint_scale;
  to.keypoint_shift = from.keypoint_shift;
  to.towards_centre = from.point == BoxPoint::centre ? 0 : from.point == BoxPoint::left_top ? 0.5F : -0.5F;

  Bytes packed(sizeof to + anchors.size() * sizeof(Anchor));
  put(packed.data(), 0, to);
  const Shape& unit = from.kind == HeadKind::region ? decoder.grid : decoder.input;
  for (std::size_t i = 0; i < anchors.size(); ++i) {
    put(packed.data() + sizeof to, i,
        Anchor{anchors[i].w / static_cast<float>(unit.w), anchors[i].h / static_cast<float>(unit.h)});
  }
  return packed;
}

Bytes pack_shuffle(const Shuffle& shuffle, const View& in, const Shape& out) {
  const Shape input{in.c, in.h, in.w};
  Bytes packed(out.pixels() * padded(out.c) * sizeof(int));
  for (std::size_t index = 0; index < out.size(); ++index) {
    const std::size_t source = shuffle_source(shuffle.kind, shuffle.stride, input, index);
    put(packed.data(), index % out.pixels() * padded(out.c) + index / out.pixels(),
        static_cast<int>(source % input.pixels() * in.stride + source / input.pixels()));
  }
  return packed;
}

}  // namespace detector::opencl
