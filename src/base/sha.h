// The checksums under which models are published. They are hexadecimal, in lower case. These functions throw Error.
#pragma once

#include <cstddef>
#include <string>

namespace detector {

constexpr std::size_t kSha1Digits = 40;
constexpr std::size_t kSha256Digits = 64;

std::string sha1_of_file(const std::string& path);
std::string sha256_of_file(const std::string& path);

}  // namespace detector
