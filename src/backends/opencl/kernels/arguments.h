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
  kMixedValues = 32,  ///< The value channels that a work-item of attention sums.
  kAllFinite = 0x7FFFFFFF,
};

/// The words of a run's status.
enum {
  kNonFiniteLayer,  ///< The lowest such layer, or kAllFinite.
  kCandidates,      ///< How many the list holds.
  kStatusWords,
};

/// Channel k of pixel p is at offset + p * stride + k. The pixels of a batch are counted through its images.
struct View {
  int offset, stride;
  int c, h, w;
};

struct Axis {
  int size, stride, before, dilation;
};

/// Of attention. A stride leads from one head's channels to the next one's.
struct Heads {
  int count, key_channels, value_channels;
  int query_stride, key_stride, value_stride;
};

/// Shapes are arguments, so that one program serves every network. Each kernel reads the members that it needs.
struct Arguments {
  int first_item, end_item;  ///< This launch's share of the step.
  int pixels;                ///< Of the output, for the whole batch.
  int layer;
  struct View out, in, other;  ///< `other` has no channels if there is no second input.
  struct View third;           ///< A third input, which takes the place of the constants.
  struct Heads heads;
  struct Axis y, x;
  int activation, final_activation;

  int blocks;                         ///< Of filters.
  int span;                           ///< The input channels that a block reads.
  int group_filters, group_channels;  ///< Of each group of a convolution.

  int from, to, count, step;
  int kind;
  float number;
};

/// It is followed by a Tap for each column of the network's input, one for each row, and the pixels.
struct Picture {
  int left, top, width, height;  ///< The part of the input that it covers. The taps are counted from there.
  int pixel_bytes;
  int first;        ///< The byte of a colour pixel that the network takes first: 0 or 2.
  int fixed_point;  ///< Resampling::centres, whose weights are whole numbers.
  float divisor, fill;
};

/// A ResizeTap or FixedTap whose positions are in bytes.
struct Tap {
  int first, second;
  float weight;
};

/// A HeadFormula. It is followed by the width and height of each anchor, in fractions of the network's input.
struct Formula {
  int kind, task;
  int slots, first_index;
  int first_class;              ///< Its channel within a slot.
  int classes, scores, extras;  ///< As in RecordFormat.
  int bins, keypoint_values;
  int new_coords, softmax, drop_unsure, best_class_only, squashed_angle;
  float scale_xy, keypoint_scale, keypoint_shift;
  float towards_centre;  ///< From the predicted point to the box's centre, in sizes of the box.
};

/// A CandidateRecord.
struct Record {
  int image, index;
  float box[4], objectness, uncertainty[4];
  int first_class;
};

#ifdef __cplusplus
}  // namespace detector::opencl
#endif
