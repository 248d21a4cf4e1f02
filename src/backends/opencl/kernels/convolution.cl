// Convolutions. The constants are the biases, padded to whole blocks, then the weights as [block][tap][span][filter].
//
// A work-item sums 4 pixels by 16 filters. Those 64 sums take half the registers of an Intel GPU's thread and of a CPU
// with AVX2, and each weight that is loaded serves four of them, each input sixteen. Intel's compiler keeps a second
// copy of the sums, and spills in the inner loop, unless the loops cannot be skipped and the epilogue reads memory.

struct Tile {
  int pixel, block;
  int4 top;   // Of each pixel's image, in rows of the batch.
  int4 y, x;  // Of each pixel's first tap.
};

struct Sums {
  float16 p0, p1, p2, p3;
};

INLINE struct Tile tile_of(const struct Arguments a, int blocks) {
  const int run = item_of(a) / kRun;
  struct Tile tile;
  tile.block = run % blocks;
  tile.pixel = (run / blocks * kRun + item_of(a) % kRun) * kItemPixels;
  const int4 pixels = min(tile.pixel + LANES, (int4)(a.pixels - 1));
  const int4 rows = pixels / a.out.w;
  const int4 images = rows / a.out.h;
  tile.top = images * a.in.h;
  tile.y = (rows - images * a.out.h) * a.y.stride - a.y.before;
  tile.x = (pixels - rows * a.out.w) * a.x.stride - a.x.before;
  return tile;
}

// Every buffer starts with zeros. Taps in the border read those, which keeps tests out of the inner loop.
INLINE int4 tap_offsets(const struct Arguments a, const struct Tile tile, int i, int j, int channel) {
  const int4 y = tile.y + i * a.y.dilation;
  const int4 x = tile.x + j * a.x.dilation;
  const int4 inside = (y >= 0) & (y < a.in.h) & (x >= 0) & (x < a.in.w);
  return inside & AT(a.in, inside & ((tile.top + y) * a.in.w + x), channel);
}

INLINE global const Value* block_weights(const struct Arguments a, global const float* constants, int block) {
  return (global const Value*)(constants + a.blocks * kBlock) + block * a.y.size * a.x.size * a.span * kBlock;
}

INLINE struct Sums biases(global const float* constants, int block) {
  const float16 bias = vload16(block, constants);
  const struct Sums sums = {bias, bias, bias, bias};
  return sums;
}

#define ACCUMULATE(weights, lane) \
  {                               \
    const float16 w = weights;    \
    sums.p0 += in0.lane * w;      \
    sums.p1 += in1.lane * w;      \
    sums.p2 += in2.lane * w;      \
    sums.p3 += in3.lane * w;      \
  }

// One copy of the epilogue serves all sums, since each is slow to compile.
INLINE void finish_tile(PARAMETERS, const struct Tile tile, const struct Sums sums) {
#define QUADS(p) p.s0123, p.s4567, p.s89ab, p.scdef
  volatile float4 quads[] = {QUADS(sums.p0), QUADS(sums.p1), QUADS(sums.p2), QUADS(sums.p3)};
  const int pixels = min(a.pixels - tile.pixel, (int)kItemPixels);
  const int channels = min(a.out.c - tile.block * kBlock, (int)kBlock);
#pragma unroll 1
  for (int p = 0; p < pixels; ++p) {
#pragma unroll 1
    for (int c = 0; c < channels; c += kQuad) {
      finish(OPERANDS, tile.pixel + p, tile.block * kBlock + c, quads[(p * kBlock + c) / kQuad]);
    }
  }
}

// Straight from global memory, leaving reuse to the caches.
kernel void convolve_direct(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  const struct Tile tile = tile_of(a, a.blocks);
  if (tile.pixel >= a.pixels) return;
  // As Blocking::first_channel has it.
  const int group_start = tile.block * kBlock / a.group_filters * a.group_channels;
  const int first_channel = min(group_start / kQuad * kQuad, padded(a.in.c) - a.span);
  global const Value* weights = block_weights(a, constants, tile.block);
  struct Sums sums = biases(constants, tile.block);
  int i = 0, j = 0;
  do {
    const int4 at = tap_offsets(a, tile, i, j, first_channel);
    global const Value *row0 = in + at.s0, *row1 = in + at.s1, *row2 = in + at.s2, *row3 = in + at.s3;
    int c = 0;
    do {
      const float4 in0 = LOAD4(row0 + c), in1 = LOAD4(row1 + c), in2 = LOAD4(row2 + c), in3 = LOAD4(row3 + c);
      ACCUMULATE(LOAD16(weights), s0)
      ACCUMULATE(LOAD16(weights + kBlock), s1)
      ACCUMULATE(LOAD16(weights + 2 * kBlock), s2)
      ACCUMULATE(LOAD16(weights + 3 * kBlock), s3)
      weights += kQuad * kBlock;
    } while ((c += kQuad) < a.span);
    if (++j == a.x.size) j = 0, ++i;
  } while (i < a.y.size);
  finish_tile(OPERANDS, tile, sums);
}

#if TILED
// A matrix product of 64 pixels by 64 filters for each work-group, 16 deep at a time through local memory. The patches
// are gathered as they are loaded, so there is no im2col buffer to write and read again. No work-item leaves early:
// all must reach the barriers.
kernel __attribute__((reqd_work_group_size(kGroupItems, 1, 1))) void convolve_tiled(PARAMETERS) {
  local float4 patches[kGroupBlocks][kItemPixels][kRun];
  local float16 filters[kGroupBlocks][kRun];
  const int lane = get_local_id(0) % kRun;
  const int run = get_local_id(0) / kRun;
  const struct Tile tile = tile_of(a, (a.blocks + kGroupBlocks - 1) / kGroupBlocks * kGroupBlocks);
  const int block = min(tile.block, a.blocks - 1);
  const int depth = a.y.size * a.x.size * a.span;
  global const Value* weights = block_weights(a, constants, block);
  struct Sums sums = biases(constants, block);
  int start = 0;
  do {
    const int k = start + run * kQuad;
    const int tap = k / a.span;
    const int4 at = tap_offsets(a, tile, tap / a.x.size, tap % a.x.size, k % a.span) & -(k < depth);
    patches[run][0][lane] = LOAD4(in + at.s0);
    patches[run][1][lane] = LOAD4(in + at.s1);
    patches[run][2][lane] = LOAD4(in + at.s2);
    patches[run][3][lane] = LOAD4(in + at.s3);
    filters[run][lane] = LOAD16(weights + min(start + lane, depth - 1) * kBlock);
    barrier(CLK_LOCAL_MEM_FENCE);
#define ACCUMULATE_QUAD(q)                                             \
  {                                                                    \
    const float4 in0 = patches[q][0][lane], in1 = patches[q][1][lane]; \
    const float4 in2 = patches[q][2][lane], in3 = patches[q][3][lane]; \
    ACCUMULATE(filters[run][q * kQuad], s0)                            \
    ACCUMULATE(filters[run][q * kQuad + 1], s1)                        \
    ACCUMULATE(filters[run][q * kQuad + 2], s2)                        \
    ACCUMULATE(filters[run][q * kQuad + 3], s3)                        \
  }
    ACCUMULATE_QUAD(0)
    ACCUMULATE_QUAD(1)
    ACCUMULATE_QUAD(2)
    ACCUMULATE_QUAD(3)
    barrier(CLK_LOCAL_MEM_FENCE);
  } while ((start += kRun) < depth);
  finish_tile(OPERANDS, tile, sums);
}
#endif

// The constants are rows of floats: the biases, then the weights of each tap.
kernel void convolve_depthwise(PARAMETERS) {
  if (item_of(a) >= a.end_item) return;
  const struct Spot spot = spot_of(a);
  global const float* weights = constants + spot.channel;
  float4 sum = vload4(0, weights);
  for (int i = 0; i < a.y.size; ++i) {
    const int y = spot.y * a.y.stride - a.y.before + i * a.y.dilation;
    for (int j = 0; j < a.x.size; ++j) {
      const int x = spot.x * a.x.stride - a.x.before + j * a.x.dilation;
      weights += padded(a.out.c);
      if (y < 0 || y >= a.in.h || x < 0 || x >= a.in.w) continue;
      sum += vload4(0, weights) * LOAD4(in + AT(a.in, (spot.image * a.in.h + y) * a.in.w + x, spot.channel));
    }
  }
  finish(OPERANDS, spot.pixel, spot.channel, sum);
}
