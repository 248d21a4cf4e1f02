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
    for (const reference::HeadCase& head : reference::head_cases()) check_detection(head);
    return passed_;
  }

 private:
  void check_detection(const reference::HeadCase& head) {
    const Image wide = photograph_like_image(97, 41, 1);
    const Image tall = photograph_like_image(18, 30, 2);
    ImageView cropped_bgr = wide.view();
    cropped_bgr.format = PixelFormat::bgr;
    cropped_bgr.row_bytes = std::size_t{3} * wide.width;
    cropped_bgr.width = 50;
    check("resize and decode: " + head.name, [&] {
      return reference::detection_error(device_, options_, reference::detection_graph(head.formula, head.channels),
                                        {wide.view(), tall.view(), cropped_bgr}, head.preprocessing, 0.2F);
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
  note_ignored_kernels(device->info(), options);
  // Where our kernels cannot run, this says so once, and not in each case.
  if (is_cuda(device->info()) && options.precision == Precision::automatic) {
    open_device(device->info().id, Precision::fp16, options.kernels);
  }
  // Each case is compiled anew, and would repeat what the device says while it compiles.
  std::set<std::string> said;
  ModelOptions terse = options;
  terse.log = [&](Severity severity, const std::string& line) {
    if (options.log && (severity == Severity::warning || said.insert(line).second)) options.log(severity, line);
  };
  std::set<Precision> precisions;
  if (!is_16_bit(options.precision)) precisions.insert(Precision::fp32);
  if (options.precision != Precision::fp32) precisions.insert(device->half_precision());
  for (const Precision precision : precisions) {
    CompileOptions chosen = compile_options(terse, precision);
    chosen.always_16_bit = true;
    passed = SelfTest(*device, chosen, report).run() && passed;
  }
  return passed;
}

}  // namespace detector
