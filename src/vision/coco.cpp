#include "vision/coco.h"

#include <algorithm>
#include <map>
#include <utility>

namespace detector {
namespace {

constexpr int kRecallPoints = 101;

struct AreaRange {
  const char* name;
  double least;
  double most;

  // A share of the picture is rounded, and an area of just 32 or 96 squared belongs to both of its ranges.
  bool holds(double share, double pixels) const {
    constexpr double kRounding = 1 + 1e-6;
    return share * pixels * kRounding >= least && share * pixels <= most * kRounding;
  }
};

constexpr AreaRange kRanges[CocoScorer::kAreas] = {
    {"all", 0, 1e10}, {"small", 0, 32 * 32}, {"medium", 32 * 32, 96 * 96}, {"large", 96 * 96, 1e10}};

double area_of(const Box& box) { return static_cast<double>(box.w) * box.h; }

double overlap_limit(int index) { return 0.5 + 0.05 * index; }

std::uint64_t bit(int area, int overlap) { return std::uint64_t{1} << (area * CocoScorer::kOverlaps + overlap); }

struct Neighbour {
  std::size_t truth;
  float overlap;
};

}  // namespace

void CocoScorer::add(const std::vector<Detection>& detections, const std::vector<Truth>& truths, int width,
                     int height) {
  std::map<int, std::pair<std::vector<Scored>, std::vector<Truth>>> by_class;
  for (const Detection& detection : detections) {
    for (const auto& [class_id, score] : detection.scores) by_class[class_id].first.push_back({detection.box, score});
  }
  for (const Truth& truth : truths) by_class[truth.class_id].second.push_back(truth);
  for (auto& [class_id, boxes] : by_class) {
    add_class(std::move(boxes.first), boxes.second, static_cast<double>(width) * height, classes_.at(class_id));
  }
}

void CocoScorer::add_class(std::vector<Scored> found, const std::vector<Truth>& truths, double pixels,
                           Tally& tally) const {
  const auto counts = [&](std::size_t truth, int area) {
    const Truth& object = truths[truth];
    return !object.difficult && kRanges[area].holds(object.area < 0 ? area_of(object.box) : object.area, pixels);
  };
  const std::size_t earlier_truths = tally.truths[0];
  for (std::size_t truth = 0; truth < truths.size(); ++truth) {
    for (int area = 0; area < kAreas; ++area) tally.truths[area] += counts(truth, area) ? 1 : 0;
  }
  tally.pictures += tally.truths[0] > earlier_truths ? 1 : 0;
  std::stable_sort(found.begin(), found.end(), [](const Scored& a, const Scored& b) { return a.score > b.score; });
  found.resize(std::min<std::size_t>(found.size(), most_boxes_));

  std::vector<std::uint64_t> taken(truths.size());
  int rank = 0;
  for (const Scored& box : found) {
    std::vector<Neighbour> neighbours;
    for (std::size_t truth = 0; truth < truths.size(); ++truth) {
      const float overlap = overlap_with(box.box, truths[truth]);
      if (overlap >= overlap_limit(0)) neighbours.push_back({truth, overlap});
    }
    Record record = {box.score, rank++};
    for (int setting = 0; setting < kAreas * kOverlaps; ++setting) {
      const int area = setting / kOverlaps;
      const std::uint64_t mask = bit(area, setting % kOverlaps);
      // Any free truth that counts beats one that does not; then the overlap decides, and the last wins a tie.
      const auto merit = [&](const Neighbour& n) { return std::pair(counts(n.truth, area), n.overlap); };
      const Neighbour* best = nullptr;
      for (const Neighbour& next : neighbours) {
        const bool eligible = (taken[next.truth] & mask) == 0 && next.overlap >= overlap_limit(setting % kOverlaps);
        if (eligible && (best == nullptr || merit(next) >= merit(*best))) best = &next;
      }
      if (best != nullptr && !truths[best->truth].crowd) taken[best->truth] |= mask;
      record.hits |= best != nullptr ? mask : 0;
      record.ignored |=
          (best != nullptr ? counts(best->truth, area) : kRanges[area].holds(area_of(box.box), pixels)) ? 0 : mask;
    }
    tally.records.push_back(record);
  }
}

std::vector<Outcome> CocoScorer::outcomes_of(const Tally& tally, int area, int overlap, int most_boxes) {
  const std::uint64_t mask = bit(area, overlap);
  std::vector<Outcome> outcomes;
  for (const Record& record : tally.records) {
    if (record.rank < most_boxes && (record.ignored & mask) == 0)
      outcomes.push_back({record.score, (record.hits & mask) != 0});
  }
  return outcomes;
}

std::vector<Outcome> CocoScorer::outcomes(int class_id, int overlap) const {
  return outcomes_of(classes_.at(class_id), 0, overlap, most_boxes_);
}

double CocoScorer::mean(bool recall, int first_overlap, int last_overlap, int area, int most_boxes) const {
  double sum = 0;
  int count = 0;
  for (const Tally& tally : classes_) {
    if (tally.truths[area] == 0) continue;
    for (int overlap = first_overlap; overlap <= last_overlap; ++overlap, ++count) {
      const std::size_t truths = tally.truths[area];
      const std::vector<CurvePoint> curve = precision_curve(outcomes_of(tally, area, overlap, most_boxes), truths);
      sum += recall ? static_cast<double>(curve.size()) / static_cast<double>(truths)
                    : average_precision(curve, kRecallPoints);
    }
  }
  return count == 0 ? -1 : sum / count;
}

std::vector<CocoFigure> CocoScorer::figures() const {
  std::vector<CocoFigure> figures;
  const auto over_all_overlaps = [&](bool recall, int area, int most_boxes) {
    figures.push_back({recall, {}, kRanges[area].name, most_boxes, mean(recall, 0, kOverlaps - 1, area, most_boxes)});
  };
  over_all_overlaps(false, 0, kMostBoxes);
  for (const int overlap : {0, 5}) {
    figures.push_back({false, overlap_limit(overlap), "all", kMostBoxes, mean(false, overlap, overlap, 0, kMostBoxes)});
  }
  for (int area = 1; area < kAreas; ++area) over_all_overlaps(false, area, kMostBoxes);
  for (const int most_boxes : {1, 10, kMostBoxes}) over_all_overlaps(true, 0, most_boxes);
  for (int area = 1; area < kAreas; ++area) over_all_overlaps(true, area, kMostBoxes);
  return figures;
}

}  // namespace detector
