// The ways in which a network's last maps could make up its heads, going by their shapes alone.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace detector::onnx {

/// One head: a scale of the feature pyramid.
struct Level {
  std::vector<NodeId> parts;  ///< Joined, they are the head's input.
  Shape grid;
  int slots = 1;
};

struct Wiring {
  /// They agree on what each channel stands for, and differ in how it is decoded.
  std::vector<HeadFormula> formulas;
  std::vector<Level> levels;
  bool ignores_class = false;  ///< YOLOv7 with one class takes the objectness alone as the score.

  int box_count() const;
};

struct WiringHints {
  bool own_export = false;
  int prototypes = 0;  ///< Their channels, if the file has an output of them.
  int classes = 0;     ///< If the file names them.
  int columns = 0;     ///< The last side of an output, if it is known.
};

/// The likeliest first.
std::vector<Wiring> possible_wirings(const Graph& graph, const std::vector<NodeId>& maps, const WiringHints& hints);

}  // namespace detector::onnx
