// A decoder that the host supplies for the pictures whose library this build lacks, as Python supplies Pillow.
#pragma once

#include <string>
#include <string_view>

#include "detector/image.h"

namespace detector {

/// Gives `image` the upright pixels in its `format`. Any thread may call it. Throws Error.
using FallbackDecoder = void (*)(std::string_view file, const std::string& name, Image& image);

/// For the whole process. Call it before any picture is read.
void set_fallback_decoder(FallbackDecoder decoder);

}  // namespace detector
