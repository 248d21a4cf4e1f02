// COCO's twelve figures, as pycocotools computes them for boxes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "detector/types.h"
#include "vision/precision.h"

namespace detector {

struct CocoFigure {
  bool recall = false;            ///< Average recall; otherwise average precision.
  std::optional<double> overlap;  ///< None means the mean over 0.50, 0.55 ... 0.95.
  const char* area = "";          ///< "all", "small", "medium" or "large".
  int most_boxes = 0;             ///< For each picture and class.
  double value = -1;              ///< -1 if no truth has that area.
};

class CocoScorer {
 public:
  static constexpr int kOverlaps = 10;
  static constexpr int kAreas = 4;
  static constexpr int kMostBoxes = 100;

  /// Of each picture and class, only the `most_boxes` surest count.
  explicit CocoScorer(int classes, int most_boxes = kMostBoxes) : classes_(classes), most_boxes_(most_boxes) {}

  /// One picture, whose size gives the boxes their areas.
  void add(const std::vector<Detection>& detections, const std::vector<Truth>& truths, int width, int height);

  std::vector<CocoFigure> figures() const;

  // For objects of any area. `overlap` is from 0, for an IoU of 0.5, to kOverlaps - 1.
  int class_count() const { return static_cast<int>(classes_.size()); }
  std::size_t truths(int class_id) const { return classes_.at(class_id).truths[0]; }
  std::size_t pictures(int class_id) const { return classes_.at(class_id).pictures; }
  std::vector<Outcome> outcomes(int class_id, int overlap) const;

 private:
  struct Record {
    float score = 0;
    int rank = 0;            // Among the boxes of its picture and class.
    std::uint64_t hits = 0;  // A bit for each area and overlap.
    std::uint64_t ignored = 0;
  };

  struct Tally {
    std::vector<Record> records;
    std::size_t truths[kAreas] = {};
    std::size_t pictures = 0;  // That hold a truth which counts.
  };

  struct Scored {
    Box box;
    float score = 0;
  };

  void add_class(std::vector<Scored> found, const std::vector<Truth>& truths, double pixels, Tally& tally) const;
  static std::vector<Outcome> outcomes_of(const Tally& tally, int area, int overlap, int most_boxes);
  double mean(bool recall, int first_overlap, int last_overlap, int area, int most_boxes) const;

  std::vector<Tally> classes_;
  int most_boxes_;
};

}  // namespace detector
