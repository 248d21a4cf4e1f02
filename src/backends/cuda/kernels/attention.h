// Attention in three kernels, none of which stores a score for each pair of pixels.
//
// A problem is one head in one area of one image. AttentionGather copies its queries, keys and values into padded
// floats, so that the inner loop has whole, aligned packs and no conversions, whatever the head's size. In AttentionMix
// a thread takes one query through the keys with an online softmax: it rescales its sums whenever it meets a larger
// score. The threads of a warp have neighbouring queries, so each key and value is one broadcast load. A small map has
// too few queries to fill a GPU, so the keys are split into parts, whose sums AttentionMerge joins.
#pragma once

#include <cfloat>
#include <cstddef>

#include "backends/cuda/kernels/activate.h"
#include "backends/cuda/kernels/tensor.h"

namespace detector::cuda {

/// The packs of values that a thread of AttentionMix sums. With 8 scores and a pack of the query, that is 48 registers.
constexpr int kMixPacks = 4;

/// The scratch memory of one problem, counted in packs of floats. Keys go in blocks of 8, and rows are padded to that.
struct AttentionLayout {
  unsigned heads = 1;
  unsigned pixels = 1;  ///< Of an area.
  int key_channels = 1;
  int value_channels = 1;
  unsigned part_blocks = 1;  ///< The blocks of keys in each part.

  DETECTOR_HOST_DEVICE unsigned blocks() const { return (pixels + kLanes - 1) / kLanes; }
  DETECTOR_HOST_DEVICE unsigned rows() const { return blocks() * kLanes; }
  DETECTOR_HOST_DEVICE unsigned parts() const { return (blocks() + part_blocks - 1) / part_blocks; }
  DETECTOR_HOST_DEVICE unsigned key_packs() const { return padded(key_channels) / kLanes; }
  /// The threads that share the value channels of a query.
  DETECTOR_HOST_DEVICE unsigned chunks() const { return (padded(value_channels) / kLanes + kMixPacks - 1) / kMixPacks; }
  DETECTOR_HOST_DEVICE unsigned value_packs() const { return chunks() * kMixPacks; }

  /// The queries come first, as [pack][row]. The keys are [block][channel], with a key in each lane.
  DETECTOR_HOST_DEVICE unsigned keys() const { return key_packs() * rows(); }
  /// [row][pack]
  DETECTOR_HOST_DEVICE unsigned values() const { return 2 * keys(); }
  DETECTOR_HOST_DEVICE unsigned gathered() const { return values() + rows() * value_packs(); }
  /// A part's sums are [pack][row]. One more pack holds its largest score and the sum of its weights.
  DETECTOR_HOST_DEVICE unsigned sums(unsigned part) const { return gathered() + part * (value_packs() + 1) * rows(); }
  DETECTOR_HOST_DEVICE unsigned totals(unsigned part) const { return sums(part) + value_packs() * rows(); }
  DETECTOR_HOST_DEVICE unsigned size() const { return sums(parts()); }
};

/// A tensor from the first channel of head 0 on.
template <class T>
struct HeadChannels {
  View<T> tensor;
  int head_stride = 0;
};

/// An element is one of the gathered packs.
template <class T>
struct AttentionGather {
  AttentionLayout layout;
  Lanes* scratch = nullptr;
  HeadChannels<T> queries, keys, values;
  float scale = 1;

  DETECTOR_HOST_DEVICE void operator()(unsigned element) const {
    const unsigned problem = element / layout.gathered();
    const unsigned at = element % layout.gathered();
    const auto read = [&](const HeadChannels<T>& from, int channels, unsigned row, unsigned channel) {
      if (row >= layout.pixels || static_cast<int>(channel) >= channels) return 0.0F;
      return from.tensor.value(problem / layout.heads * layout.pixels + row,
                               static_cast<int>(problem % layout.heads * from.head_stride + channel));
    };
    Lanes lanes;
    if (at < layout.keys()) {
      const unsigned first = at / layout.rows() * kLanes;
      DETECTOR_EACH_LANE(i) lanes[i] = scale * read(queries, layout.key_channels, at % layout.rows(), first + i);
    } else if (at < layout.values()) {
      const unsigned depth = layout.key_packs() * kLanes;
      const unsigned place = at - layout.keys();
      DETECTOR_EACH_LANE(i) lanes[i] = read(keys, layout.key_channels, place / depth * kLanes + i, place % depth);
    } else {
      const unsigned place = at - layout.values();
      const unsigned first = place % layout.value_packs() * kLanes;
      DETECTOR_EACH_LANE(i) lanes[i] = read(values, layout.value_channels, place / layout.value_packs(), first + i);
    }
    scratch[problem * layout.size() + at] = lanes;
  }
};

/// The elements are [problem][part][chunk][query].
struct AttentionMix {
  AttentionLayout layout;
  Lanes* scratch = nullptr;

  /// Of one query with a block of keys. Keys beyond the area's end get no weight.
  DETECTOR_HOST_DEVICE Lanes scores(const Lanes* problem, unsigned query, unsigned block) const {
    const Lanes* keys = problem + layout.keys() + block * layout.key_packs() * kLanes;
    Lanes sum{};
    for (unsigned pack = 0; pack < layout.key_packs(); ++pack, keys += kLanes) {
      const Lanes channels = problem[pack * layout.rows() + query];
      DETECTOR_EACH_LANE(c) {
        const Lanes key = keys[c];
        DETECTOR_EACH_LANE(i) sum[i] += channels[c] * key[i];
      }
    }
    DETECTOR_EACH_LANE(i) sum[i] = block * kLanes + i < layout.pixels ? sum[i] : -INFINITY;
    return sum;
  }

  DETECTOR_HOST_DEVICE void operator()(unsigned element) const {
    const unsigned query = element % layout.pixels;
    const unsigned first_pack = element / layout.pixels % layout.chunks() * kMixPacks;
    const unsigned part = element / layout.pixels / layout.chunks() % layout.parts();
    Lanes* problem = scratch + element / layout.pixels / layout.chunks() / layout.parts() * layout.size();
    const unsigned end = part + 1 < layout.parts() ? (part + 1) * layout.part_blocks : layout.blocks();
    float largest = -FLT_MAX;
    float total = 0;
    Lanes sums[kMixPacks] = {};
    for (unsigned block = part * layout.part_blocks; block < end; ++block) {
      const Lanes score = scores(problem, query, block);
      const float before = largest;
      DETECTOR_EACH_LANE(key) largest = std::fmax(largest, score[key]);
      const float rescale = quick_exp(before - largest);
      total *= rescale;
      DETECTOR_UNROLL for (Lanes& sum : sums) { DETECTOR_EACH_LANE(i) sum[i] *= rescale; }
      DETECTOR_EACH_LANE(key) {
        const float weight = quick_exp(score[key] - largest);
        const Lanes* values = problem + layout.values() + (block * kLanes + key) * layout.value_packs() + first_pack;
        total += weight;
        DETECTOR_UNROLL for (int pack = 0; pack < kMixPacks; ++pack) {
          const Lanes value = values[pack];
          DETECTOR_EACH_LANE(i) sums[pack][i] += weight * value[i];
        }
      }
    }
    DETECTOR_UNROLL for (int pack = 0; pack < kMixPacks; ++pack) {
      problem[layout.sums(part) + (first_pack + pack) * layout.rows() + query] = sums[pack];
    }
    if (first_pack == 0) problem[layout.totals(part) + query] = {{largest, total}};
  }
};

/// A score that overflowed has made its sums NaN, which the store reports.
template <class T>
struct AttentionMerge {
  Target<T> out;
  AttentionLayout layout;
  const Lanes* scratch = nullptr;

  DETECTOR_HOST_DEVICE void operator()(unsigned element) const {
    const Spot spot = out.spot(element);
    out.store_each(spot, [&](int c) {
      const unsigned problem = spot.pixel / layout.pixels * layout.heads + c / layout.value_channels;
      const Lanes* row = scratch + problem * layout.size() + spot.pixel % layout.pixels;
      const int channel = c % layout.value_channels;
      float largest = -FLT_MAX;
      for (unsigned part = 0; part < layout.parts(); ++part) largest = std::fmax(largest, row[layout.totals(part)][0]);
      float sum = 0;
      float total = 0;
      for (unsigned part = 0; part < layout.parts(); ++part) {
        const float rescale = quick_exp(row[layout.totals(part)][0] - largest);
        sum += rescale * row[layout.sums(part) + channel / kLanes * layout.rows()][channel % kLanes];
        total += rescale * row[layout.totals(part)][1];
      }
      return sum / total;
    });
  }
};

}  // namespace detector::cuda
