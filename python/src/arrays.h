// NumPy arrays as the engine's pictures and boxes, and back.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "detector/image.h"
#include "interpreter.h"

namespace detector::python {

/// Height by width by 1, 3 (BGR) or 4 (BGRA), with any strides.
using Pixels = nb::ndarray<const std::uint8_t, nb::ndim<3>, nb::device::cpu>;

/// A box and one of its classes: left, top, right and bottom in pixels, the confidence, and the class.
constexpr std::size_t kRowLength = 6;

/// Points into the array if the engine can read its layout, and otherwise into `spare`. Needs no GIL.
ImageView view_of(const Pixels& array, Image& spare);

/// The `most` surest rows, clipped to the picture.
std::vector<float> to_rows(const std::vector<Detection>& detections, const ImageView& image, std::size_t most);
std::vector<Detection> from_rows(const float* rows, std::size_t count, int width, int height);

/// An array that takes over the vector's memory.
template <class Value>
nb::ndarray<nb::numpy, Value> to_array(std::vector<Value> values, std::initializer_list<std::size_t> shape) {
  values.reserve(1);  // Even an empty array needs an address.
  auto kept = std::make_unique<std::vector<Value>>(std::move(values));
  const nb::capsule owner(kept.get(), [](void* vector) noexcept { delete static_cast<std::vector<Value>*>(vector); });
  return {kept.release()->data(), shape, owner};
}

}  // namespace detector::python
