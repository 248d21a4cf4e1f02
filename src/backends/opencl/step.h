// One kernel with its arguments.
#pragma once

#include <array>
#include <cstddef>
#include <string>

#include "backends/opencl/kernels/arguments.h"

namespace detector::opencl {

enum class Kernel {
  convolve_direct,
  convolve_depthwise,
  add,
  multiply,
  pool,
  normalize_channels,
  softmax,
  repeat_pixels,
  pick_channels,
  rearrange,
  import_planes,
  export_planes,
  export_status,
  attend,
  resize,
  decode,
  convolve_tiled,
};

/// As in the kernels' source. The last is left out on a device that cannot hold its work-groups.
inline constexpr std::array<const char*, 17> kKernelNames = {"convolve_direct",
                                                             "convolve_depthwise",
                                                             "add",
                                                             "multiply",
                                                             "pool",
                                                             "normalize_channels",
                                                             "softmax",
                                                             "repeat_pixels",
                                                             "pick_channels",
                                                             "rearrange",
                                                             "import_planes",
                                                             "export_planes",
                                                             "export_status",
                                                             "attend",
                                                             "resize",
                                                             "decode",
                                                             "convolve_tiled"};

inline const char* name_of(Kernel kernel) { return kKernelNames[static_cast<std::size_t>(kernel)]; }

constexpr std::size_t round_up(std::size_t value, std::size_t unit) { return (value + unit - 1) / unit * unit; }
constexpr int padded(int channels) { return (channels + kQuad - 1) / kQuad * kQuad; }

struct Step {
  Kernel kernel = Kernel::convolve_direct;
  Arguments arguments{};
  std::size_t items_per_image = 0;  ///< Not for the direct and tiled convolutions, whose items reach across images.
  double item_flop = 0;             ///< The time of an item, as the flop that a convolution would do in it.
  std::string activity;             ///< For Progress::note.

  std::size_t pixels(int images) const { return std::size_t{1} * arguments.out.h * arguments.out.w * images; }

  std::size_t items(int images) const {
    if (kernel != Kernel::convolve_direct && kernel != Kernel::convolve_tiled) return items_per_image * images;
    const std::size_t blocks = round_up(arguments.blocks, kernel == Kernel::convolve_tiled ? kGroupBlocks : 1);
    return round_up(pixels(images), std::size_t{kRun} * kItemPixels) / kItemPixels * blocks;
  }
};

}  // namespace detector::opencl
