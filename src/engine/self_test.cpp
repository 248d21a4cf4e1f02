#include <set>

#include "backends/reference/cases.h"
#include "base/error.h"
#include "base/text.h"
#include "detector/system.h"
#include "engine/devices.h"
#include "engine/synthetic_image.h"

namespace detector {
namespace {

constexpr int kRandomGraphs = 16;

class SelfTest {
 public:
  SelfTest(const Device& device, CompileOptions options, const std::function<void(const SelfTestCase&)>& report)
      : device_(device), options_(std::move(options)), report_(report) {}

  bool run() {
    for (const reference::Case& op : reference::op_cases()) {
      check(op.name, [&] { return reference::tensor_error(device_, options_, op.graph); });
    }
    for (int seed = 0; seed < kRandomGraphs; ++seed) {
      const int batch = 1 + seed % 3;
      check(concat("random graph ", seed, ", batch ", batch),
            [&] { return reference::tensor_error(device_, options_, reference::random_graph(seed), batch); });
    }
    check_detection("yolo", {HeadKind::yolo, 5, 1.2F}, 3, {});
    check_detection("yolo, new_coords, letterbox", {HeadKind::yolo, 80, 2, true}, 3, {Fit::centre});
    check_detection("Gaussian_yolo, grey", {HeadKind::gaussian_yolo, 3, 1, false, false, false, BoxPoint::left_top}, 1,
                    {});
    check_detection("region", {HeadKind::region, 4, 1, false, true}, 3, {});
    check_newer_heads();
    return passed_;
  }

 private:
  void check_newer_heads() {
    const Preprocessing centred{Fit::centre, Resampling::centres, false, 255, 114};
    const auto head = [](HeadKind kind, int classes, int bins, Task task, int extras) {
      HeadFormula formula{kind, classes, kind == HeadKind::yolov5 ? 2.F : 1.F};
      formula.bins = bins;
      formula.best_class_only = true;
      formula.task = task;
      formula.extras = extras;
      return formula;
    };
    check_detection("YOLOv5 with masks", head(HeadKind::yolov5, 3, 1, Task::segment, 5), 3, centred);
    check_detection("YOLOX, BGR at the top left", head(HeadKind::yolox, 6, 1, Task::detect, 0), 3,
                    {Fit::top_left, Resampling::centres, true, 200, 114});
    check_detection("DFL with masks", head(HeadKind::distances, 21, 16, Task::segment, 32), 3, centred);
    HeadFormula pose = head(HeadKind::distances, 1, 17, Task::pose, 15);
    pose.keypoint_scale = 2;
    check_detection("DFL with keypoints, grey", pose, 1, centred);
    HeadFormula rotated = head(HeadKind::distances, 4, 16, Task::obb, 1);
    rotated.squashed_angle = true;
    check_detection("DFL with an angle", rotated, 3, centred);
    HeadFormula direct = head(HeadKind::distances, 7, 1, Task::pose, 8);
    direct.best_class_only = false;
    direct.keypoint_values = 2;
    direct.keypoint_shift = 0.5F;
    check_detection("distances with plain keypoints", direct, 3, {Fit::stretch, Resampling::centres});
  }

  void check_detection(const std::string& name, const HeadFormula& formula, int channels,
                       const Preprocessing& preprocessing) {
    const Image wide = photograph_like_image(97, 41, 1);
    const Image tall = photograph_like_image(18, 30, 2);
    ImageView cropped_bgr = wide.view();
    cropped_bgr.format = PixelFormat::bgr;
    cropped_bgr.row_bytes = std::size_t{3} * wide.width;
    cropped_bgr.width = 50;
    check("resize and decode: " + name, [&] {
      return reference::detection_error(device_, options_, reference::detection_graph(formula, channels),
                                        {wide.view(), tall.view(), cropped_bgr}, preprocessing, 0.2F);
    });
  }

  void check(const std::string& name, const std::function<double()>& measure) {
    SelfTestCase result{name, options_.precision, 0, reference::case_tolerance(options_.precision), ""};
    try {
      result.error = measure();
      if (!(result.error <= result.limit)) result.failure = "it differs from the reference";
    } catch (const Error& error) {
      result.failure = error.what();
    }
    passed_ = passed_ && result.failure.empty();
    if (report_) report_(result);
  }

  const Device& device_;
  CompileOptions options_;
  const std::function<void(const SelfTestCase&)>& report_;
  bool passed_ = true;
};

}  // namespace

bool self_test(const ModelOptions& options, const std::function<void(const SelfTestCase&)>& report) {
  bool passed = true;
  const std::unique_ptr<Device> device = first_device(options);
  inform(options.log, concat("Checking ", device->info().id, " (", device->info().name, ") against the reference"));
  // Each case is compiled anew, and would repeat what the device says while it compiles.
  std::set<std::string> said;
  ModelOptions terse = options;
  terse.log = [&](Severity severity, const std::string& line) {
    if (options.log && (severity == Severity::warning || said.insert(line).second)) options.log(severity, line);
  };
  for (const Precision precision : {Precision::fp32, Precision::fp16}) {
    const bool wanted = options.precision == Precision::automatic || options.precision == precision;
    if (!wanted || (precision == Precision::fp16 && !device->has_fp16())) continue;
    passed = SelfTest(*device, compile_options(terse, precision), report).run() && passed;
  }
  return passed;
}

}  // namespace detector
