#include "backends/cpu/winograd_tiles.h"

#include <algorithm>
#include <map>
#include <string>

#include "backends/cpu/step.h"

namespace detector::cpu::winograd {
namespace {

/// At stride 2, the last points along a side are the odd inputs themselves, which all meet the middle tap.
constexpr int kFirstOddPoint = kMatrixSide - 1;

/// Where each row of matrices comes, so that the two of each band follow each other.
constexpr int kRowOrder[kMatrixSide] = {0, 2, 3, 4, 5, 1};

/// Along one side. The input transform makes the other points vanish.
bool needs_point(int step, int outputs, int point) {
  if (step == 2 && point >= kFirstOddPoint) return point - kFirstOddPoint < outputs;
  const int taps = step == 1 ? 3 : 2;
  const int count = outputs + taps - 1;
  const int first = count == 2 * (taps - 1) ? 1 : 0;  // Pairs of opposite points do without 0.
  return point >= first && point < first + count;
}

BlockLayout lay_out(const Tiling::Block& block, int step, std::ptrdiff_t group_stride, int panel) {
  const int side = tile_side(step);
  std::array<std::vector<int>, kMatrices> users;  // Each is a position in [tile][point].
  int position = 0;
  for (int t = 0; t < block.count; ++t) {
    for (int i = 0; i < side; ++i) {
      for (int j = 0; j < side; ++j, ++position) {
        if (!needs_point(step, block.tiles[t].height, i) || !needs_point(step, block.tiles[t].width, j)) continue;
        users[kRowOrder[std::min(i, kFirstOddPoint)] * kMatrixSide + std::min(j, kFirstOddPoint)].push_back(position);
      }
    }
  }
  BlockLayout layout;
  std::vector<std::int32_t>& slots = layout.slots;
  slots.assign(position, -1);
  for (int matrix = 0; matrix < kMatrices; ++matrix) {
    const auto count = static_cast<int>(users[matrix].size());
    const int groups = divide_up(count, kGroupRows);
    for (int g = 0; g < groups; ++g) {
      const Range rows = part_of(count, groups, g);
      for (int row = 0; row < rows.size(); ++row) {
        slots[users[matrix][rows.first + row]] = static_cast<int>(layout.groups.size()) * kGroupRows + row;
      }
      layout.groups.push_back({matrix, rows.size()});
    }
    layout.band_starts[matrix / kBandMatrices + 1] = static_cast<int>(layout.groups.size());
  }
  for (std::int32_t& slot : slots) {
    if (slot < 0) slot = static_cast<int>(layout.groups.size()) * kGroupRows;
    layout.inputs.push_back(static_cast<std::int32_t>(slot / kGroupRows * group_stride) + slot % kGroupRows * kChunk);
    layout.sums.push_back(slot * panel);
  }
  return layout;
}

}  // namespace

std::ptrdiff_t Tiling::count_tiles(const Shape& output) {
  return std::ptrdiff_t{divide_up(output.h, kOutputs)} * divide_up(output.w, kOutputs);
}

Tiling::Tiling(const Shape& output, int step, int blocks, std::ptrdiff_t group_stride, int panel)
    : output_(output), step_(step), layout_of_block_(blocks) {
  std::map<std::string, int> known;
  for (int index = 0; index < blocks; ++index) {
    const Block block = tiles_of(index);
    std::string sizes;
    for (int t = 0; t < block.count; ++t) sizes += static_cast<char>(block.tiles[t].height * 8 + block.tiles[t].width);
    const auto [entry, is_new] = known.emplace(sizes, static_cast<int>(layouts_.size()));
    layout_of_block_[index] = entry->second;
    if (!is_new) continue;
    layouts_.push_back(lay_out(block, step, group_stride, panel));
    most_groups_ = std::max(most_groups_, static_cast<int>(layouts_.back().groups.size()) + 1);
  }
}

Tiling::Block Tiling::tiles_of(int index) const {
  const Range range = part_of(count_tiles(output_), blocks(), index);
  const int columns = divide_up(output_.w, kOutputs);
  Block block;
  block.count = range.size();
  int y = static_cast<int>(range.first / columns) * kOutputs;
  int x = static_cast<int>(range.first % columns) * kOutputs;
  for (int t = 0; t < block.count; ++t) {
    block.tiles[t] = {y, x, std::min(kOutputs, output_.h - y), std::min(kOutputs, output_.w - x)};
    x += kOutputs;
    if (x < output_.w) continue;
    x = 0;
    y += kOutputs;
  }
  return block;
}

double Tiling::points() const {
  double points = 0;
  for (const int layout : layout_of_block_) {
    for (const Group& group : layouts_[layout].groups) points += group.rows;
  }
  return points;
}

Tiling::Block Tiling::block(int index) const {
  Block block = tiles_of(index);
  block.layout = &layouts_[layout_of_block_[index]];
  for (int t = 0; t < block.count; ++t) {
    const std::size_t first = static_cast<std::size_t>(t) * tile_points(step_);
    block.tiles[t].inputs = &block.layout->inputs[first];
    block.tiles[t].sums = &block.layout->sums[first];
  }
  return block;
}

}  // namespace detector::cpu::winograd
