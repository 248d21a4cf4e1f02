// What the host tells a kernel. Both C++ and OpenCL C compile this file, so it holds only 32-bit members.
#ifdef __cplusplus
#pragma once
namespace detector::opencl {
#endif

enum {
  kQuad = 4,         ///< Channels are padded with zeros to a multiple of this.
  kBlock = 16,       ///< The filters that a work-item of a convolution computes,
  kItemPixels = 4,   ///< and for how many pixels.
  kRun = 16,         ///< Neighbouring work-items that share a block of filters.
  kGroupBlocks = 4,  ///< The blocks in a work-group of the tiled convolution.
  kGroupItems = kRun * kGroupBlocks,
  kAllFinite = 0x7FFFFFFF,
};

/// Channel k of pixel p is at offset + p * stride + k. The pixels of a batch are counted through its images.
struct View {
  int offset, stride;
  int c, h, w;
};

struct Axis {
  int size, stride, before, dilation;
};

/// Shapes are arguments, so that one program serves every network. Each kernel reads the members that it needs.
struct Arguments {
  int first_item, end_item;  ///< This launch's share of the step.
  int pixels;                ///< Of the output, for the whole batch.
  int layer;
  struct View out, in, other;  ///< `other` has no channels if there is no second input.
  struct Axis y, x;
  int activation, final_activation;

  int blocks;                         ///< Of filters.
  int span;                           ///< The input channels that a block reads.
  int group_filters, group_channels;  ///< Of each group of a convolution.

  int from, to, count, step;
  int kind;
  float number;
};

#ifdef __cplusplus
}  // namespace detector::opencl
#endif
