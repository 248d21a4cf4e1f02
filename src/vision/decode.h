// Decoding pictures into storage that is kept from one to the next, which spares the system a page fault for every
// 4 KB of each. All give upright pixels and throw Error, after which the image's contents mean nothing.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "detector/image.h"

namespace detector {

/// What a network of that many channels takes. `name` is for the Error.
PixelFormat format_for_network(int channels, const std::string& name);

/// Like load_image. The buffer for the file's bytes is kept too, by the calling thread.
void load_image_into(const std::string& path, int channels, Image& image);

/// Like decode_image, in any pixel format.
void decode_image_into(std::string_view file, const std::string& name, PixelFormat format, Image& image);

/// The same, but false for a sound file that needs a library which this build lacks.
bool decode_image_if_supported(std::string_view file, const std::string& name, PixelFormat format, Image& image);

struct ImageMemory {
  std::size_t pixels = 0;  ///< The bytes of the decoded picture.
  std::size_t peak = 0;    ///< Those, the file's bytes and the decoder's own.
};

/// What load_image_into will need, from the file's header. Zeros for a pipe, which can be read only once, and for a
/// file whose header would be refused. It throws no Error.
ImageMemory estimate_image_memory(const std::string& path, int channels);

}  // namespace detector
