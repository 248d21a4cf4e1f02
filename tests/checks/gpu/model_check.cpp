#include "model_check.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/clock.h"
#include "base/text.h"
#include "detector/detector.h"
#include "engine/loaded_model.h"
#include "engine/readers.h"
#include "engine/synthetic_image.h"
#include "io/kernel_names.h"
#include "runtime/compare.h"
#include "seeded_model.h"
#include "timing.h"
#include "vision/nms.h"

namespace detector::gpu_check {
namespace {

using Detections = std::vector<Detection>;

Network network_of(const std::string& file, const Settings& settings) {
  return is_onnx({file}) ? read_network({file}, {}) : seeded_model(file, settings.side);
}

ModelFiles files_of(const std::string& file) { return {file, is_onnx({file}) ? "" : "seeded weights"}; }

// One that about 50 boxes exceed.
float telling_threshold(Context& cpu, const Image& frame) {
  Detections all = cpu.detect(frame.view(), {1e-6F, 0});
  if (all.size() < 2) throw Error("the network finds no boxes", "check a detector");
  const auto nth = all.begin() + static_cast<std::ptrdiff_t>(std::min<std::size_t>(50, all.size() / 2));
  std::nth_element(all.begin(), nth, all.end(),
                   [](const Detection& a, const Detection& b) { return a.confidence > b.confidence; });
  return nth->confidence;
}

// The limits are those of conformance with Darknet.
bool has_partner(const Detection& box, const Detections& others, Precision precision) {
  const bool half = precision == Precision::fp16;
  return std::any_of(others.begin(), others.end(), [&](const Detection& other) {
    return std::abs(box.confidence - other.confidence) <= (half ? 0.03F : 0.002F) &&
           iou(box.box, other.box) >= (half ? 0.9F : 0.99F);
  });
}

bool identical(const Detections& these, const Detections& those) {
  return std::equal(these.begin(), these.end(), those.begin(), those.end(), [](const Detection& a, const Detection& b) {
    return a.class_id == b.class_id && a.confidence == b.confidence && a.box.x == b.box.x && a.box.w == b.box.w;
  });
}

class ModelCheck {
 public:
  ModelCheck(const std::string& file, const Settings& settings, std::ostream& report)
      : file_(file), settings_(settings), report_(report), network_(network_of(file, settings)) {
    report << "      the input is " << describe(network_.graph.input_shape()) << std::endl;
    // Sizes change from frame to frame, as they do in a folder of pictures.
    for (int i = 0; i < 8; ++i) frames_.push_back(photograph_like_image(1280 - i % 3 * 331, 720 - i % 2 * 243, 10 + i));
    Context cpu(load("cpu", Precision::fp32));
    threshold_ = telling_threshold(cpu, frames_[0]);
    expected_heads_ = cpu.forward(frames_[0].view()).images[0];
    for (const Image& frame : frames_) expected_boxes_.push_back(cpu.detect(frame.view(), generous()));
  }

  bool run() {
    const Model full = load(settings_.device, Precision::fp32);
    check_results(full, "FP32");
    report_timing(full, "FP32", frames_[0], threshold_, settings_.runs, report_);
    for (const auto& [name, kernels] : io::kKernelNames) {
      if (kernels == KernelChoice::automatic || (kernels != KernelChoice::library && !settings_.own_kernels)) continue;
      try {
        check_kernels(kernels, concat("FP16 ", name));
      } catch (const Error& error) {
        record(false, concat("FP16 ", name, ": ", error.what()));
      }
    }
    record(warnings_ == 0, concat(warnings_, " warnings, such as a frame redone in FP32"));
    return passed_;
  }

 private:
  void check_kernels(KernelChoice kernels, const std::string& label) {
    const bool checks_itself = build_info().cudnn_half || kernels != KernelChoice::library;
    const Model half = load(settings_.device, checks_itself ? Precision::automatic : Precision::fp16, kernels);
    record(half.info().precision == Precision::fp16, concat(label, " precision: ", half.info().precision_report));
    check_results(half, label);
    report_timing(half, label, frames_[0], threshold_, settings_.runs, report_);
    if (settings_.layers) report_layers(half, settings_.runs, report_);
  }

  void check_results(const Model& model, const std::string& label) {
    label_ = label;
    check_heads(model);
    check_pipeline(model);
  }

  Model load(const std::string& device, Precision precision, KernelChoice kernels = KernelChoice::automatic) {
    ModelOptions options;
    options.device = device;
    options.precision = precision;
    options.kernels = kernels;
    options.log = [this](Severity severity, const std::string& message) {
      if (severity != Severity::warning) return;
      ++warnings_;
      report_ << "      warning: " << message << "\n";
    };
    return Model(load_model(network_, files_of(file_), options));
  }

  // Without NMS and well below the threshold, so that each box above it has its partner in the list.
  DetectOptions generous() const { return {threshold_ / 2, 0}; }

  void record(bool passed, const std::string& text) {
    passed_ = passed_ && passed;
    report_ << (passed ? "ok    " : "FAIL  ") << text << std::endl;
  }

  void check_heads(const Model& model) {
    const double limit = network_tolerance(model.info().precision);
    const double error = relative_error(Context(model).forward(frames_[0].view()).images[0], expected_heads_);
    record(error <= limit, concat(label_, " heads differ from the CPU's by ", error, " (limit ", limit, ")"));
  }

  void check_pipeline(const Model& model) {
    Context context(model);
    std::vector<Detections> overlapped;
    context.submit({frames_[0].view()}, generous());
    for (std::size_t i = 1; i <= frames_.size(); ++i) {
      if (i < frames_.size()) context.submit({frames_[i].view()}, generous());
      overlapped.push_back(context.wait().images[0]);
    }
    std::size_t same = 0;
    for (std::size_t i = 0; i < frames_.size(); ++i)
      same += identical(overlapped[i], context.detect(frames_[i].view(), generous())) ? 1 : 0;
    record(same == frames_.size() && !overlapped[0].empty(),
           concat(label_, " overlapped frames: ", same, " of ", frames_.size(), " as when run alone"));
    check_boxes(model, "overlapped frames", overlapped);

    // One short of full, so that the unused place is tried too.
    std::vector<ImageView> views;
    for (std::size_t i = 0; i < 3; ++i) views.push_back(frames_[i].view());
    Context batched(model, 4);
    batched.submit(views, generous());
    check_boxes(model, "batch", batched.wait().images);
  }

  void check_boxes(const Model& model, const std::string& what, const std::vector<Detections>& actual) {
    int boxes = 0;
    int paired = 0;
    const auto pair_up = [&](const Detections& these, const Detections& those) {
      for (const Detection& box : these) {
        if (box.confidence <= threshold_) continue;
        ++boxes;
        paired += has_partner(box, those, model.info().precision) ? 1 : 0;
      }
    };
    for (std::size_t i = 0; i < actual.size(); ++i) {
      pair_up(actual[i], expected_boxes_[i]);
      pair_up(expected_boxes_[i], actual[i]);
    }
    record(boxes > 0 && paired >= 0.95 * boxes,
           concat(label_, " ", what, ": ", paired, " of ", boxes, " boxes pair up with the CPU's"));
  }

  std::string file_;
  std::string label_;  ///< Of the model that is being checked.
  Settings settings_;
  std::ostream& report_;
  Network network_;
  std::vector<Image> frames_;
  float threshold_ = 0;
  std::vector<Tensor> expected_heads_;
  std::vector<Detections> expected_boxes_;
  int warnings_ = 0;
  bool passed_ = true;
};

}  // namespace

bool check_model(const std::string& file, const Settings& settings, std::ostream& report) {
  report << "\n== " << file << std::endl;
  return ModelCheck(file, settings, report).run();
}

bool check_first_load(const std::string& file, const Settings& settings, std::ostream& report) {
  constexpr double kLongestSeconds = 30;
  Network network = network_of(file, settings);
  ModelOptions options{settings.device};
  options.kernels = KernelChoice::fastest;
  const Stopwatch watch;
  const Context first(Model(load_model(std::move(network), files_of(file), options)));
  const double seconds = watch.ms() / 1000;
  const bool passed = seconds <= kLongestSeconds;
  report << (passed ? "ok    " : "FAIL  ") << file << " loaded in " << fixed(seconds, 1) << " s" << std::endl;
  return passed;
}

}  // namespace detector::gpu_check
