// From sums in memory to a tensor: the activation, the residual, and the tensor's storage type.
#pragma once

#include "backends/cpu/kernels/activations.h"
#include "backends/cpu/kernels/storage.h"

namespace detector::cpu {
namespace {

/// Rows of Vectors vectors each. `residual` stands in for the epilogue's.
template <class Function, class Element, int Vectors>
DETECTOR_INLINE void finish_columns(const Epilogue& epilogue, const float* in, std::ptrdiff_t in_stride,
                                    const Element* residual, Element* out, std::ptrdiff_t out_stride, int rows) {
  const Function activate(epilogue.first);
  const LeakyRelu final_activate(epilogue.final_slope);
  const std::ptrdiff_t residual_stride = epilogue.residual_stride;
  for (; rows > 0; --rows, in += in_stride, out += out_stride) {
    Vec values[Vectors];
    DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) values[v] = activate(load(in + v * kLanes));
    if (residual != nullptr) {
      DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) values[v] =
          final_activate(values[v] + load(residual + v * kLanes));
      residual += residual_stride;
    }
    DETECTOR_UNROLL for (int v = 0; v < Vectors; ++v) store(out + v * kLanes, values[v]);
  }
}

template <class Element>
DETECTOR_INLINE const Element* residual_at(const Epilogue& epilogue, std::ptrdiff_t row, std::ptrdiff_t channel) {
  const auto* first = static_cast<const Element*>(epilogue.residual);
  return first == nullptr ? nullptr : first + row * epilogue.residual_stride + channel;
}

template <class Element>
void finish(const Epilogue& epilogue, const float* in, std::ptrdiff_t in_stride, void* out, std::ptrdiff_t out_stride,
            int rows, int channels) {
  constexpr int kVectors = 4;
  with_activation(epilogue.first, [&](auto function) {
    for (int c = 0; c < channels; c += kVectors * kLanes) {
      with_count<kVectors>(vectors_for(channels - c), [&](auto vectors) {
        finish_columns<typename decltype(function)::Type, Element, decltype(vectors)::kValue>(
            epilogue, in + c, in_stride, residual_at<Element>(epilogue, 0, c), static_cast<Element*>(out) + c,
            out_stride, rows);
      });
    }
  });
}

/// Takes the sums of one tile of a product, which lie end to end, to its output.
using TileFinisher = void (*)(const Product& p, const float* sums, std::ptrdiff_t row, std::ptrdiff_t filter, int rows);

template <class Function, class Element, int Vectors>
void finish_tile(const Product& p, const float* sums, std::ptrdiff_t row, std::ptrdiff_t filter, int rows) {
  finish_columns<Function, Element, Vectors>(
      p.epilogue, sums, Vectors * kLanes, residual_at<Element>(p.epilogue, row, filter),
      static_cast<Element*>(p.out) + row * p.out_stride + filter, p.out_stride, rows);
}

template <int Vectors>
TileFinisher tile_finisher(const Product& p) {
  return with_activation(p.epilogue.first, [&](auto function) {
    return with_element(p.storage, [](auto element) -> TileFinisher {
      return finish_tile<typename decltype(function)::Type, decltype(element), Vectors>;
    });
  });
}

}  // namespace
}  // namespace detector::cpu
