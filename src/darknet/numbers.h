// Reading numbers as C's atoi and atof do, but in any locale and without overflow.
#pragma once

#include <cstddef>
#include <string_view>

namespace detector::darknet {

/// The longest numeric prefix of a text. Without one, both members are 0.
struct Number {
  double value = 0;  ///< May be infinite.
  std::size_t length = 0;
};

Number leading_integer(std::string_view text);
Number leading_real(std::string_view text);

}  // namespace detector::darknet
