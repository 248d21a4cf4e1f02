#include "backends/cpu/channel_gains.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "backends/cpu/quad.h"

namespace detector::cpu {
namespace {

constexpr int kMostParts = 8;
constexpr int kFiltersAtOnce = 16;
/// Of the largest. It keeps the weights of a channel that nothing reads from being divided by zero.
constexpr float kLeastGain = 1e-12F;

/// Adds each weight's share of its filter's squared norm, so that a filter counts the same whatever its size.
void add_shares(const float* weights, std::size_t length, float* shares) {
  const std::size_t whole = length - length % kQuad;
  Quad squares = {};
  for (std::size_t i = 0; i < whole; i += kQuad) squares += load_quad(weights + i) * load_quad(weights + i);
  const float total = std::inner_product(weights + whole, weights + length, weights + whole,
                                         squares[0] + squares[1] + squares[2] + squares[3]);
  if (total == 0) return;
  const float factor = 1 / total;
  for (std::size_t i = 0; i < whole; i += kQuad) {
    store_quad(shares + i, load_quad(shares + i) + load_quad(weights + i) * load_quad(weights + i) * factor);
  }
  for (std::size_t i = whole; i < length; ++i) shares[i] += weights[i] * weights[i] * factor;
}

}  // namespace

ChannelGains::ChannelGains(ProgramBuilder& builder, const ConvNode& node)
    : values_(std::make_shared<std::vector<float>>(round_up<std::size_t>(node.in.c, kCacheLineFloats))) {
  const std::size_t taps = node.conv.window.taps();
  const int parts = std::min(kMostParts, divide_up(node.out.c, kFiltersAtOnce));
  const auto shares = std::make_shared<std::vector<std::vector<float>>>(parts);
  builder.add_weights(0, parts, [node, parts, shares, length = node.in.c * taps](float* /*out*/, int part) {
    std::vector<float>& sums = (*shares)[part] = std::vector<float>(length);
    const Range range = part_of(node.out.c, parts, part);
    for (int first = range.start(); first < range.end; first += kFiltersAtOnce) {
      const int end = std::min(first + kFiltersAtOnce, static_cast<int>(range.end));
      const FilterRange filters(node.conv, first, end);
      for (int filter = first; filter < end; ++filter) add_shares(filters[filter], length, sums.data());
    }
  });
  offset_ = builder.add_weights(values_->size(), 1, [values = values_, shares, taps](float* out, int /*part*/) {
    std::vector<float>& gains = *values;
    for (const std::vector<float>& sums : std::exchange(*shares, {})) {
      for (std::size_t c = 0; c < sums.size() / taps; ++c)
        gains[c] += std::accumulate(&sums[c * taps], &sums[c * taps] + taps, 0.0F);
    }
    const float largest = *std::max_element(gains.begin(), gains.end());
    for (float& gain : gains) gain = largest > 0 ? std::max(std::sqrt(gain / largest), kLeastGain) : 1;
    std::copy(gains.begin(), gains.end(), out);
  });
}

}  // namespace detector::cpu
