// Cutting a map into blocks of Winograd tiles, and laying out each block's transformed inputs and sums.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/kernels.h"
#include "detector/types.h"

namespace detector::cpu::winograd {

/// The tiles of a block are multiplied matrix by matrix, in groups. A tile at a far edge skips the points that it does
/// not need, so a 13×13 map takes 441 multiplies for each pair of channels, not 576.
struct BlockLayout {
  /// One more follows these in memory: among the inputs a spare one, among the sums one of zeros.
  std::vector<Group> groups;
  std::vector<std::int32_t> inputs;  ///< [tile][point]
  std::vector<std::int32_t> sums;
  std::vector<std::int32_t> slots;            ///< group · kGroupRows + row
  std::array<int, kBands + 1> band_starts{};  ///< The first group of each band of matrices, and the end.
};

inline int tile_side(int step) { return step == 1 ? kSide<1> : kSide<2>; }
inline int tile_points(int step) { return tile_side(step) * tile_side(step); }

class Tiling {
 public:
  static constexpr int kMostBlockTiles = 64;

  static std::ptrdiff_t count_tiles(const Shape& output);

  /// A group's inputs are `group_stride` apart, and its rows of sums `panel`.
  Tiling(const Shape& output, int step, int blocks, std::ptrdiff_t group_stride, int panel);

  struct Block {
    const BlockLayout* layout = nullptr;
    int count = 0;
    std::array<Tile, kMostBlockTiles> tiles;
  };
  Block block(int index) const;

  int blocks() const { return static_cast<int>(layout_of_block_.size()); }
  /// Of the whole map: the multiplies for each pair of channels.
  double points() const;
  /// Of any block, with the extra one.
  int most_groups() const { return most_groups_; }

 private:
  /// Without offsets.
  Block tiles_of(int index) const;

  Shape output_;
  int step_;
  std::vector<int> layout_of_block_;
  std::vector<BlockLayout> layouts_;  ///< Most blocks of a large map share one.
  int most_groups_ = 0;
};

}  // namespace detector::cpu::winograd
