// NumPy arrays as the engine's pictures, and vectors as NumPy arrays.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "detector/image.h"
#include "interpreter.h"
#include "vision/canvas.h"

namespace detector::python {

/// Height by width by 1, 3 (BGR) or 4 (BGRA), with any strides.
using Pixels = nb::ndarray<const std::uint8_t, nb::ndim<3>, nb::device::cpu>;

using Drawable = nb::ndarray<std::uint8_t, nb::shape<-1, -1, 3>, nb::c_contig, nb::device::cpu>;

inline PixelFormat format_of(std::size_t channels) {
  return channels == 1 ? PixelFormat::grey : channels == 3 ? PixelFormat::bgr : PixelFormat::bgra;
}

inline Canvas canvas_of(const Drawable& bgr) {
  return {bgr.data(), static_cast<int>(bgr.shape(1)), static_cast<int>(bgr.shape(0)), PixelFormat::bgr};
}

/// Points into the array if the engine can read its layout, and otherwise into `spare`. Needs no GIL.
ImageView view_of(const Pixels& array, Image& spare);

/// An array that takes over the vector's memory.
template <class Value>
nb::ndarray<nb::numpy, Value> to_array(std::vector<Value> values, std::initializer_list<std::size_t> shape) {
  values.reserve(1);  // Even an empty array needs an address.
  auto kept = std::make_unique<std::vector<Value>>(std::move(values));
  const nb::capsule owner(kept.get(), [](void* vector) noexcept { delete static_cast<std::vector<Value>*>(vector); });
  return {kept.release()->data(), shape, owner};
}

}  // namespace detector::python
