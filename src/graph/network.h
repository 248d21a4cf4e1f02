// A model as any reader gives it, whatever its file format.
#pragma once

#include <string>
#include <vector>

#include "graph/graph.h"
#include "graph/resize.h"

namespace detector {

/// A quantiser may round the constants from which a file gets its cells' positions. This is how far that moves one box
/// and its keypoints, in fractions of the input.
struct GridShift {
  Point box;
  Point keypoints;
};

/// How the model's own framework gets from candidates to detections.
struct Postprocessing {
  NmsKind nms_kind = NmsKind::iou;
  float nms_beta = 0.6F;
  float threshold = 0.25F;
  float nms = 0.45F;
  bool nms_free = false;  ///< The network was trained to give one box for each object, so none is suppressed.
  bool agnostic_nms = false;
  int max_boxes = 0;                   ///< 0 for no limit.
  bool clip = false;                   ///< Upright boxes and keypoints are cut to the picture.
  std::vector<GridShift> grid_shifts;  ///< By Candidate::index; empty for an exact grid.
};

/// As Ultralytics calls it.
const char* name_of(Task task);

/// Stands in Network::layers for a layer whose output is no tensor of the graph.
constexpr NodeId kNoNode = -1;

struct Network {
  /// Literal and unoptimised, with no outputs chosen: batch norm and activations are nodes of their own.
  Graph graph;
  std::vector<NodeId> layers;  ///< The node that holds the output of each layer of the file.
  Preprocessing preprocessing;
  Postprocessing postprocessing;
  std::vector<std::string> names;  ///< Empty if the file names no classes.
  int batch = 1;                   ///< The one that the file was written for.
  std::string family;              ///< "Ultralytics". Empty if the file states all that the engine needs.
  bool assumed_names = false;      ///< The names come from the family, not from the file.
  bool quantized = false;          ///< The file's integer arithmetic is done in floating point.
  /// If the file leaves the input's size open, each side may be any multiple of this; otherwise 0.
  int size_step = 0;
  std::vector<std::string> side_files;  ///< Further files that hold weights.
};

}  // namespace detector
