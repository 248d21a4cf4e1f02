// The layouts in which ONNX detectors return their boxes.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "graph/head.h"
#include "onnx/file/array.h"

namespace detector::onnx {

/// One class of one box, with its numbers as the file gives them.
struct Row {
  std::int64_t index = 0;  ///< Of the box, in the output.
  std::array<float, 4> box{};
  int class_id = 0;
  float score = 0;
  std::vector<float> extras;
};

/// The first image's part of the outputs, if they have one particular layout.
struct Reading {
  std::vector<Row> rows;
  bool dense = false;  ///< The layout has every class of every box. Otherwise it is a list of the best.
  bool with_objectness = false;
  std::int64_t capacity = 0;                      ///< The length of a list.
  std::function<Row(std::int64_t index)> box_at;  ///< Any box with its extras, whatever its scores.
};

/// A reading for each layout that has the outputs' shapes, given the head and its number of boxes. Only scores above
/// `threshold` count, and a layout that gives more than `most_rows` of those is left out.
std::vector<Reading> read_rows(const std::vector<Array>& outputs, const HeadFormula& formula, int boxes,
                               float threshold, std::size_t most_rows);

}  // namespace detector::onnx
