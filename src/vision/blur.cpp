// A Gaussian blur only weakens detail, so deconvolution can bring some back, and a fixed radius leaves a large face
// recognisable. Here the detail is discarded: all that is left of a box of any size is a few rounded averages.
#include "vision/blur.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/resize.h"

namespace detector {
namespace {

constexpr int kMostCells = 5;
constexpr int kSmallestCell = 8;  // In pixels.
constexpr int kLevelStep = 8;     // Exact averages could be compared with those of a guess, such as a plate's number.

// The part of the way from one cell's centre to the next, for each pixel of a side.
struct Blend {
  int first, second;
  float share;
};

std::vector<Blend> blends(int pixels, int cells) {
  std::vector<Blend> all;
  all.reserve(pixels);
  for (int i = 0; i < pixels; ++i) {
    const double place = std::clamp((i + 0.5) * cells / pixels - 0.5, 0.0, cells - 1.0);
    const auto first = static_cast<int>(place);
    const auto share = static_cast<float>(place - first);
    all.push_back({first, std::min(first + 1, cells - 1), share * share * (3 - 2 * share)});
  }
  return all;
}

float average(const Canvas& canvas, const Rect& cell, int channel) {
  const int step = bytes_per_pixel(canvas.format);
  std::int64_t sum = 0;
  for (int y = cell.top; y < cell.bottom; ++y) {
    const std::uint8_t* row = canvas.pixel_at(cell.left, y) + channel;
    for (int x = 0; x < cell.width() * step; x += step) sum += row[x];
  }
  const std::int64_t level = (sum / (std::int64_t{cell.width()} * cell.height()) + kLevelStep / 2) / kLevelStep;
  return static_cast<float>(std::min<std::int64_t>(level * kLevelStep, 255));
}

}  // namespace

void blur_box(const Canvas& canvas, const Box& box) {
  constexpr float kGrowth = 1.1F;  // A detector's box often cuts off a little of its object.
  const Rect area = canvas.rect_of({box.x, box.y, box.w * kGrowth + 2.0F / static_cast<float>(canvas.width),
                                    box.h * kGrowth + 2.0F / static_cast<float>(canvas.height)});
  if (area.width() <= 0 || area.height() <= 0) return;
  const int side = std::max(kSmallestCell, (std::max(area.width(), area.height()) + kMostCells - 1) / kMostCells);
  const int columns = std::max(1, (area.width() + side / 2) / side);
  const int rows = std::max(1, (area.height() + side / 2) / side);
  const std::vector<Blend> across = blends(area.width(), columns);
  const std::vector<Blend> down = blends(area.height(), rows);
  const int channels = bytes_per_pixel(canvas.format);
  for (int channel = 0; channel < channels; ++channel) {
    float cells[kMostCells][kMostCells] = {};
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        const Rect cell = {area.left + area.width() * column / columns, area.top + area.height() * row / rows,
                           area.left + area.width() * (column + 1) / columns,
                           area.top + area.height() * (row + 1) / rows};
        cells[row][column] = average(canvas, cell, channel);
      }
    }
    for (int y = 0; y < area.height(); ++y) {
      float line[kMostCells] = {};
      const auto [upper, lower, share] = down[y];
      for (int i = 0; i < columns; ++i) line[i] = cells[upper][i] + share * (cells[lower][i] - cells[upper][i]);
      std::uint8_t* row = canvas.pixel_at(area.left, area.top + y) + channel;
      for (std::size_t x = 0; x < across.size(); ++x) {
        const Blend& at = across[x];
        row[x * channels] = static_cast<std::uint8_t>(line[at.first] + at.share * (line[at.second] - line[at.first]));
      }
    }
  }
}

}  // namespace detector
