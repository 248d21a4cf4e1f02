// The palette is Glasbey's: each colour is the one farthest from all before it. Distances are taken in Oklab, where
// they follow what the eye sees. Only vivid colours of middling lightness take part, since those show on a photograph.
#include "vision/colours.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

namespace detector {
namespace {

constexpr std::size_t kClassColours = 128;
constexpr std::size_t kTrackColours = 20;

// Undoes sRGB's gamma.
std::array<double, 3> linear(Colour colour) {
  static const std::array<double, 256> table = [] {
    std::array<double, 256> values{};
    for (int i = 0; i < 256; ++i) values[i] = i <= 10 ? i / 255.0 / 12.92 : std::pow((i / 255.0 + 0.055) / 1.055, 2.4);
    return values;
  }();
  return {table[colour.red], table[colour.green], table[colour.blue]};
}

struct Candidate {
  Colour colour;
  double lightness, a, b;
  double gap = std::numeric_limits<double>::max();  // The squared distance to the nearest chosen colour.
};

Candidate in_oklab(Colour colour) {
  const auto [red, green, blue] = linear(colour);
  const double l = std::cbrt(0.4122 * red + 0.5363 * green + 0.0514 * blue);
  const double m = std::cbrt(0.2119 * red + 0.6807 * green + 0.1074 * blue);
  const double s = std::cbrt(0.0883 * red + 0.2817 * green + 0.6300 * blue);
  return {colour, 0.2105 * l + 0.7936 * m - 0.0041 * s, 1.9780 * l - 2.4286 * m + 0.4506 * s,
          0.0259 * l + 0.7828 * m - 0.8087 * s};
}

std::vector<Colour> make_palette() {
  constexpr Colour kFirst = {51, 119, 255};
  constexpr double kDarkest = 0.55;
  constexpr double kLightest = 0.92;
  constexpr double kLeastChroma = 0.14;
  constexpr int kLeastPeak = 221;  // Of the strongest channel. Below it lie brown and olive, which look like ground.
  std::vector<Candidate> candidates;
  for (int rgb = 0; rgb <= 0xFFF; ++rgb) {
    const auto channel = [&](int shift) { return static_cast<std::uint8_t>((rgb >> shift & 0xF) * 0x11); };
    const Candidate c = in_oklab({channel(8), channel(4), channel(0)});
    if (std::max({c.colour.red, c.colour.green, c.colour.blue}) < kLeastPeak) continue;
    if (c.lightness > kDarkest && c.lightness < kLightest && std::hypot(c.a, c.b) > kLeastChroma) {
      candidates.push_back(c);
    }
  }
  std::vector<Colour> palette;
  for (Candidate last = in_oklab(kFirst); palette.size() < kClassColours;) {
    palette.push_back(last.colour);
    for (Candidate& c : candidates) {
      const double lighter = c.lightness - last.lightness;
      c.gap = std::min(c.gap, lighter * lighter + (c.a - last.a) * (c.a - last.a) + (c.b - last.b) * (c.b - last.b));
    }
    last = *std::max_element(candidates.begin(), candidates.end(),
                             [](const Candidate& x, const Candidate& y) { return x.gap < y.gap; });
  }
  return palette;
}

}  // namespace

Colour class_colour(int class_id) {
  static const std::vector<Colour> palette = make_palette();
  return palette[static_cast<std::size_t>(class_id) % kClassColours];
}

Colour track_colour(std::int64_t id) {
  return class_colour(static_cast<int>((static_cast<std::uint64_t>(id) - 1) % kTrackColours));
}

Colour text_colour_on(Colour background) {
  const auto [red, green, blue] = linear(background);
  const double luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  // WCAG's contrast alone would put black on pure red or mid blue, where white is easier to read.
  return luminance > 0.28 ? kBlack : kWhite;
}

Colour mix(Colour from, Colour to, double share) {
  const auto channel = [&](int a, int b) { return static_cast<std::uint8_t>(std::lround(a + (b - a) * share)); };
  return {channel(from.red, to.red), channel(from.green, to.green), channel(from.blue, to.blue)};
}

}  // namespace detector
