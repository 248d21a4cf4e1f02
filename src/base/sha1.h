// The checksum under which Darknet's weights are published.
#pragma once

#include <string>
#include <string_view>

namespace detector {

/// 40 hexadecimal digits, in lower case.
std::string sha1_hex(std::string_view bytes);

}  // namespace detector
