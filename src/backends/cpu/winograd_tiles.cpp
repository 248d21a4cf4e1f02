#include "backends/cpu/winograd_tiles.h"

#include <algorithm>
#include <map>
#include <string>

#include "backends/cpu/step.h"

namespace detector::cpu::winograd {
namespace {

/// The points are 0, 1, −1, 2, −2 and infinity; the input transform makes the others vanish.
bool needs_point(int outputs, int point) {
  constexpr int kFirstNeeded[kOutputs] = {0, 1, 0, 0};
  const int first = kFirstNeeded[outputs - 1];
  return point >= first && point < first + outputs + 2;
}

BlockLayout lay_out(const Tiling::Block& block, std::ptrdiff_t group_stride, int panel) {
  BlockLayout layout;
  std::vector<BlockLayout::Offsets> slots(block.count);  // group · kGroupRows + row, or −1
  for (int point = 0; point < kPoints; ++point) {
    std::vector<int> users;
    for (int t = 0; t < block.count; ++t) {
      slots[t][point] = -1;
      const Tile& tile = block.tiles[t];
      if (needs_point(tile.height, point / kInputs) && needs_point(tile.width, point % kInputs)) users.push_back(t);
    }
    const auto count = static_cast<int>(users.size());
    const int groups = divide_up(count, kGroupRows);
    for (int g = 0; g < groups; ++g) {
      const Range rows = part_of(count, groups, g);
      for (int row = 0; row < rows.size(); ++row) {
        slots[users[rows.first + row]][point] = static_cast<int>(layout.groups.size()) * kGroupRows + row;
      }
      layout.groups.push_back({point, rows.size()});
    }
  }
  layout.inputs.resize(block.count);
  layout.sums.resize(block.count);
  for (int t = 0; t < block.count; ++t) {
    for (int point = 0; point < kPoints; ++point) {
      const int slot = slots[t][point] >= 0 ? slots[t][point] : static_cast<int>(layout.groups.size()) * kGroupRows;
      layout.inputs[t][point] =
          static_cast<std::int32_t>(slot / kGroupRows * group_stride) + slot % kGroupRows * kChunk;
      layout.sums[t][point] = slot * panel;
    }
  }
  return layout;
}

}  // namespace

std::ptrdiff_t Tiling::count_tiles(const Shape& output) {
  return std::ptrdiff_t{divide_up(output.h, kOutputs)} * divide_up(output.w, kOutputs);
}

Tiling::Tiling(const Shape& output, int blocks, std::ptrdiff_t group_stride, int panel)
    : output_(output), layout_of_block_(blocks) {
  std::map<std::string, int> known;
  for (int index = 0; index < blocks; ++index) {
    const Block block = tiles_of(index);
    std::string sizes;
    for (int t = 0; t < block.count; ++t) sizes += static_cast<char>(block.tiles[t].height * 8 + block.tiles[t].width);
    const auto [entry, is_new] = known.emplace(sizes, static_cast<int>(layouts_.size()));
    layout_of_block_[index] = entry->second;
    if (!is_new) continue;
    layouts_.push_back(lay_out(block, group_stride, panel));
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

Tiling::Block Tiling::block(int index) const {
  Block block = tiles_of(index);
  block.layout = &layouts_[layout_of_block_[index]];
  for (int t = 0; t < block.count; ++t) {
    block.tiles[t].inputs = block.layout->inputs[t].data();
    block.tiles[t].sums = block.layout->sums[t].data();
  }
  return block;
}

}  // namespace detector::cpu::winograd
