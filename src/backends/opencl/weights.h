// Constants in the order in which the kernels read them.
#pragma once

#include <cstddef>
#include <vector>

#include "backends/opencl/step.h"
#include "graph/candidates.h"
#include "runtime/candidate_list.h"

namespace detector::opencl {

using Bytes = std::vector<unsigned char>;

/// A block of filters reads a span of input channels that covers all of its groups, with zero weights for the rest.
/// So grouped convolutions need no kernel of their own.
struct Blocking {
  Blocking(const Conv& conv, int input_channels);

  int first_channel(int block) const;
  std::size_t packed_bytes(std::size_t value_bytes) const;

  int channels;
  int taps;
  int group_filters;
  int group_channels;
  int blocks;
  int span = 0;
};

/// Throws an Error if a weight does not fit in a half.
Bytes pack_filters(const Conv& conv, const Blocking& blocking, bool half, int layer);

Bytes pack_depthwise(const Conv& conv);

/// A row of a table of floats: `values`, or where that is null, `fill` throughout.
struct Row {
  const float* values = nullptr;
  float fill = 0;
};

/// Each is padded to whole quads.
Bytes pack_rows(const std::vector<Row>& rows, int channels);

/// A Formula and its anchors.
Bytes pack_head(const HeadDecoder& decoder, const RecordFormat& format);

/// The table of the kernel `rearrange`.
Bytes pack_shuffle(const Shuffle& shuffle, const View& in, const Shape& out);

}  // namespace detector::opencl
