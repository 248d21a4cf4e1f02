#include "io/report/page.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/files.h"
#include "base/format.h"
#include "base/text.h"
#include "io/escape.h"
#include "io/report/gallery.h"
#include "report_page_text.h"
#include "vision/best_threshold.h"

namespace detector::io {
namespace {

constexpr std::size_t kSteps = 100;  // Of recall and of the threshold, from 0 to 1.

// In thousandths, up to the curve's end.
std::string precisions_json(const ClassCurve& curve) {
  std::vector<long> precisions;
  for (std::size_t step = 0; step <= kSteps; ++step) {
    const double precision = precision_at(curve.points, static_cast<double>(step) / kSteps);
    if (precision > 0) precisions.push_back(std::lround(1000 * precision));
  }
  return json_array(precisions);
}

// How many of the boxes, or of their hits, exceed each threshold, until none does.
std::string counts_json(const std::vector<Outcome>& outcomes, bool only_hits) {
  std::vector<std::size_t> counts;
  for (const Outcome& outcome : outcomes) {
    if (only_hits && !outcome.hit) continue;
    const auto exceeded = static_cast<std::size_t>(std::clamp<double>(std::ceil(outcome.score * kSteps), 1, kSteps));
    counts.resize(std::max(counts.size(), exceeded));
    ++counts[exceeded - 1];
  }
  for (std::size_t step = counts.size(); step > 1; --step) counts[step - 2] += counts[step - 1];
  return json_array(counts);
}

std::string class_json(const Accuracy& accuracy, int id, const std::string& name) {
  const ClassTally& tally = accuracy.tallies[id];
  std::array<std::size_t, kErrorKinds> errors = {};
  for (std::size_t kind = 0; kind < kErrorKinds; ++kind) {
    const auto ranking = accuracy.worst.rankings().find({id, static_cast<int>(kind)});
    if (ranking != accuracy.worst.rankings().end()) errors[kind] = ranking->second.errors;
  }
  std::string text = concat(R"({"name":)", page_string(name), R"(,"objects":)", tally.truths, R"(,"ap":)",
                            json_number(accuracy.curves[id].average_precision), R"(,"errors":)", json_array(errors),
                            R"(,"precisions":)", precisions_json(accuracy.curves[id]), R"(,"boxes":)",
                            counts_json(tally.outcomes, false), R"(,"hits":)", counts_json(tally.outcomes, true));
  if (const auto best = best_threshold(tally.outcomes, tally.truths, accuracy.options.least_score)) {
    text += format(R"(,"best":{"word":%s,"threshold":"%.9g","hits":%zu,"boxes":%zu})",
                   page_string(accuracy.class_words[id]).c_str(), best->threshold, best->hits, best->boxes);
  }
  return text + "}";
}

std::string summary_json(const Accuracy& accuracy) {
  const AccuracyOptions& options = accuracy.options;
  return concat(R"("source":)", page_string(accuracy.source), R"(,"model":)", page_string(accuracy.model),
                R"(,"pictures":)", accuracy.worst.pictures(), R"(,"map":)",
                json_number(accuracy.mean_average_precision), R"(,"iou":)", options.iou_threshold, R"(,"threshold":)",
                options.detect.threshold, R"(,"cocoMap":)",
                accuracy.coco.empty() ? "null" : json_number(accuracy.coco.front().value));
}

}  // namespace

void write_page(const Accuracy& accuracy, const std::vector<std::string>& names, const std::string& path,
                const Callbacks& callbacks) {
  std::vector<std::string> classes;
  for (const ClassCurve& curve : accuracy.curves) {
    classes.push_back("\n" + class_json(accuracy, curve.class_id, names[curve.class_id]));
  }
  std::string cells;
  for (const auto& [pair, count] : accuracy.confusion) {
    cells += format("%s[%d,%d,%zu]", cells.empty() ? "" : ",", pair.first, pair.second, count);
  }
  OutputFile page(path);
  page.write(concat(kPageStart, R"(<script type="application/json" id="data">{)", summary_json(accuracy),
                    R"(,"classes":)", json_array(classes), R"(,"confusion":[)", cells, R"(],"gallery":)"));
  write_gallery(accuracy.worst, page, callbacks);
  page.write(concat("}</script>\n<script>\n", kPageScript, "</script>\n"));
  page.commit();
}

}  // namespace detector::io
