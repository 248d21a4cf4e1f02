// Beyond these the answer is a quick refusal, before any large allocation.
#pragma once

#include <cstddef>

namespace detector {

constexpr std::size_t kMaxTextFileBytes = std::size_t{16} << 20;
constexpr int kMaxLayers = 4096;
constexpr int kMaxInputSide = 8192;
constexpr std::size_t kMaxImagePixels = 250'000'000;
constexpr int kMaxBatch = 1024;

}  // namespace detector
