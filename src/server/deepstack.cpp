#include "server/deepstack.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string_view>
#include <utility>

#include "base/joined.h"
#include "base/text.h"
#include "io/escape.h"
#include "vision/draw.h"

namespace detector::server {
namespace {

// Darknet's and VOC's, and COCO's. Frigate stops reading at a label that it does not know.
constexpr std::pair<std::string_view, std::string_view> kSpellings[] = {
    {"motorbike", "motorcycle"},     {"aeroplane", "airplane"},       {"sofa", "couch"},
    {"pottedplant", "potted plant"}, {"diningtable", "dining table"}, {"tvmonitor", "tv"}};

std::string_view usual_spelling(std::string_view name) {
  for (const auto& [other, usual] : kSpellings) {
    if (name == other) return usual;
  }
  return name;
}

struct Prediction {
  Box box;
  ClassScore score;
};

long pixel(float fraction, int size) { return std::lround(std::clamp(double{fraction}, 0.0, 1.0) * size); }

}  // namespace

std::string deepstack_json(const Finding& finding, const std::vector<std::string>& names, int most) {
  std::vector<Prediction> predictions;
  for (const Detection& detection : finding.detections) {
    for (const ClassScore& score : shown_scores(detection, names)) predictions.push_back({detection.box, score});
  }
  std::stable_sort(predictions.begin(), predictions.end(),
                   [](const Prediction& a, const Prediction& b) { return a.score.confidence > b.score.confidence; });
  if (most > 0) predictions.resize(std::min(predictions.size(), static_cast<std::size_t>(most)));
  const std::string list = joined(predictions, ", ", [&](const Prediction& each) {
    const Box& box = each.box;
    return concat("{\"label\":", io::json_string(usual_spelling(names.at(each.score.class_id))),
                  ", \"confidence\":", io::json_number(each.score.confidence),
                  ", \"x_min\":", pixel(box.x - box.w / 2, finding.width),
                  ", \"y_min\":", pixel(box.y - box.h / 2, finding.height),
                  ", \"x_max\":", pixel(box.x + box.w / 2, finding.width),
                  ", \"y_max\":", pixel(box.y + box.h / 2, finding.height), "}");
  });
  return concat(R"({"success":true, "predictions":[)", list, "], \"count\":", predictions.size(),
                ", \"inferenceMs\":", std::lround(finding.detect_ms),
                ", \"processMs\":", std::lround(finding.decode_ms + finding.detect_ms), "}\n");
}

}  // namespace detector::server
