#include "io/accuracy_report.h"

#include <cstddef>

#include "base/files.h"
#include "base/format.h"
#include "base/text.h"
#include "io/escape.h"
#include "io/report/page.h"
#include "vision/encode.h"

namespace detector::io {
namespace {

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

std::string darknet_report(const Accuracy& accuracy, const std::vector<std::string>& names) {
  const AccuracyOptions& options = accuracy.options;
  const double mean = accuracy.mean_average_precision;
  std::string rows;
  ClassTally all;
  std::size_t records = 0;
  for (std::size_t id = 0; id < accuracy.tallies.size(); ++id) {
    const ClassTally& tally = accuracy.tallies[id];
    rows +=
        format("class_id = %zu, name = %s, ap = %2.2f%%   \t (TP = %zu, FP = %zu) \n", id, printable(names[id]).c_str(),
               100 * accuracy.curves[id].average_precision, tally.true_positives, tally.false_positives);
    records += tally.outcomes.size();
    all.truths += tally.truths;
    all.true_positives += tally.true_positives;
    all.false_positives += tally.false_positives;
    all.iou_sum += tally.iou_sum;
  }
  const auto hits = static_cast<double>(all.true_positives);
  const auto claims = static_cast<double>(all.true_positives + all.false_positives);
  const double precision = ratio(hits, claims);
  const double recall = ratio(hits, static_cast<double>(all.truths));
  const double threshold = options.detect.threshold;
  return format("\n detections_count = %zu, unique_truth_count = %zu  \n", records, all.truths) + rows +
         format("\n for conf_thresh = %1.2f, precision = %1.2f, recall = %1.2f, F1-score = %1.2f \n", threshold,
                precision, recall, ratio(2 * precision * recall, precision + recall)) +
         format(" for conf_thresh = %0.2f, TP = %zu, FP = %zu, FN = %zu, average IoU = %2.2f %% \n", threshold,
                all.true_positives, all.false_positives, all.truths - all.true_positives,
                100 * ratio(all.iou_sum, claims)) +
         format("\n IoU threshold = %2.0f %%, ", options.iou_threshold * 100) +
         (options.points == 0 ? "used Area-Under-Curve for each unique Recall \n"
                              : format("used %d Recall-points \n", options.points)) +
         format(" mean average precision (mAP@%0.2f) = %f, or %2.2f %% \n", options.iou_threshold, mean, 100 * mean);
}

// In pycocotools' layout, which people's scripts and eyes know.
std::string coco_report(const std::vector<CocoFigure>& figures) {
  std::string text = "\n";
  for (const CocoFigure& figure : figures) {
    text += format(" %s @[ IoU=%-9s | area=%6s | maxDets=%3d ] = %0.4f\n",
                   figure.recall ? "Average Recall     (AR)" : "Average Precision  (AP)",
                   figure.overlap ? fixed(*figure.overlap, 2).c_str() : "0.50:0.95", figure.area, figure.most_boxes,
                   figure.value);
  }
  return text;
}

}  // namespace

std::string accuracy_report(const Accuracy& accuracy, const std::vector<std::string>& names) {
  return darknet_report(accuracy, names) + (accuracy.options.coco ? coco_report(accuracy.coco) : "");
}

void write_accuracy_files(const Accuracy& accuracy, const std::vector<std::string>& names, const std::string& folder,
                          const OutputGuard& guard, const Callbacks& callbacks) {
  make_folder(folder);
  const std::string page = folder + "/report.html";
  guard.check(page);
  write_page(accuracy, names, page, callbacks);

  const AccuracyOptions& options = accuracy.options;
  std::vector<ClassCurve> curves;
  for (const ClassCurve& curve : accuracy.curves) {
    if (accuracy.tallies[curve.class_id].truths > 0) curves.push_back(curve);
  }
  const auto write = [&](const std::string& name, const Image& chart) {
    const std::string path = concat(folder, "/", name, ".png");
    guard.check(path);
    write_file(path, encode_png(chart.view()));
  };
  write("confusion", confusion_chart(accuracy.confusion, names,
                                     format("Boxes above %.2f, matched at IoU %.2f", options.detect.threshold,
                                            options.iou_threshold)));
  const std::string title = format("Precision and recall at IoU %.2f", options.iou_threshold);
  write("precision-recall", precision_chart(curves, names, title));
  Progress progress = {"Charts", 0, curves.size()};
  callbacks.progress(progress);
  for (const ClassCurve& curve : curves) {
    write(concat("precision-recall-", curve.class_id, "-", safe_file_name(names[curve.class_id])),
          precision_chart({curve}, names, title));
    ++progress.done;
    callbacks.progress(progress);
  }
}

}  // namespace detector::io
