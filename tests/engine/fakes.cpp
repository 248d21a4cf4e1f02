#include "engine/fakes.h"

#include <chrono>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <numeric>

#include "backends/cpu/cpu_backend.h"
#include "backends/reference/cases.h"
#include "engine/choice.h"
#include "engine/devices.h"

namespace detector::test {
namespace {

struct Workings {
  FakeHardware& hardware;
  std::atomic<int>& now_ms;
};

class FakeExecutor : public Executor {
 public:
  FakeExecutor(Workings workings, int ms, int batch, Precision precision, std::unique_ptr<Executor> real)
      : hardware_(workings.hardware),
        now_ms_(workings.now_ms),
        ms_(ms),
        batch_(batch),
        precision_(precision),
        real_(std::move(real)) {}

  void submit(const Request& request) override {
    if (hardware_.refusing) throw DeviceError("layer 2 could not be started", "");
    if (hardware_.on_submit) hardware_.on_submit(request, batch_);
    ++hardware_.requests;
    in_flight_.push_back(request);
    if (real_) real_->submit(request);
  }

  void wait(Response& response) override {
    now_ms_ += ms_;
    const Request request = in_flight_.front();
    in_flight_.pop_front();
    if (!real_) return;
    real_->wait(response);
    if (hardware_.on_wait) hardware_.on_wait(request);
    response.times.network_ms = ms_;
    for (std::vector<Tensor>& tensors : response.tensors) {
      for (float& value : tensors.back().values) value *= hardware_.tensor_gain;
    }
    if (hardware_.non_finite) spoil(request, response);
    if (hardware_.stalled) response = {};  // So that a frame which is not redone shows.
    check_stall();
  }

  std::vector<StepProfile> profile(const Request& request, int runs) override {
    check_stall();
    return real_->profile(request, runs);
  }

 private:
  void spoil(const Request& request, Response& response) const {
    std::vector<std::optional<int>> layers(request.count);
    for (int image = 0; image < request.count; ++image) {
      layers[image] = hardware_.non_finite(request, image, precision_);
      if (!layers[image]) continue;
      if (!response.non_finite_layer) response.non_finite_layer = layers[image];
      request.threshold ? void(response.candidates[image] = {}) : response.tensors[image].clear();
    }
    if (!response.non_finite_layer) return;
    if (hardware_.tells_images_apart) {
      response.non_finite_layers = layers;
    } else {
      response.candidates.clear();
      response.tensors.clear();
    }
  }

  void check_stall() {
    if (!hardware_.stalled) return;
    ++hardware_.stalls;
    throw DeviceError("no answer in layer 3", "");
  }

  FakeHardware& hardware_;
  std::atomic<int>& now_ms_;
  int ms_;
  int batch_;
  Precision precision_;
  std::deque<Request> in_flight_;
  std::unique_ptr<Executor> real_;
};

class FakePlan : public Plan {
 public:
  FakePlan(Workings workings, int ms, CompileOptions options, std::shared_ptr<const Plan> real)
      : workings_(workings), ms_(ms), options_(std::move(options)), real_(std::move(real)) {}

  bool fully_tuned() const override { return workings_.hardware.fully_tuned; }

  TensorCoreUse tensor_core_use() const override {
    if (!is_cuda({workings_.hardware.id})) return {};
    return {6, 6, options_.kernels == KernelChoice::own ? 6 : options_.kernels == KernelChoice::fastest ? 4 : 0};
  }

  std::unique_ptr<Executor> open(int batch) const override {
    if (batch > workings_.hardware.largest_batch) throw Error("the batch does not fit the GPU's memory", "");
    if (workings_.hardware.on_open) workings_.hardware.on_open(batch);
    return std::make_unique<FakeExecutor>(workings_, ms_, batch, options_.precision,
                                          real_ ? real_->open(batch) : nullptr);
  }

 private:
  Workings workings_;
  int ms_;
  CompileOptions options_;
  std::shared_ptr<const Plan> real_;
};

class FakeDevice : public Device {
 public:
  explicit FakeDevice(Workings workings) : workings_(workings), hardware_(workings.hardware) {}

  DeviceInfo info() const override { return {hardware_.id, "Fake"}; }
  Precision half_precision() const override { return hardware_.id == "cpu" ? Precision::half : Precision::fp16; }
  bool prefers_fp16() const override { return hardware_.fp16_ms.has_value(); }
  std::string cache_key() const override { return hardware_.id + hardware_.driver; }

  std::shared_ptr<const Plan> compile(const Graph& graph, const CompileOptions& options) const override {
    if (hardware_.build_fails) throw DeviceError("the kernels do not build", "");
    hardware_.flop_compiled += graph.flop();
    hardware_.compiles.push_back(options);
    const int ms = options.precision == Precision::fp16 ? hardware_.fp16_ms.value_or(hardware_.ms) : hardware_.ms;
    return std::make_shared<FakePlan>(
        workings_, ms, options,
        hardware_.computes ? cpu::open_device()->compile(graph, {Precision::fp32, 1}) : nullptr);
  }

 private:
  Workings workings_;
  FakeHardware& hardware_;
};

}  // namespace

Network small_network(int channels) {
  Network network{reference::detection_graph({HeadKind::yolo, 4}, channels), {}};
  network.layers.resize(network.graph.last());
  std::iota(network.layers.begin(), network.layers.end(), 1);
  return network;
}

std::vector<float> numbers_of(const std::vector<Detection>& detections) {
  std::vector<float> numbers;
  for (const Detection& d : detections) {
    numbers.insert(numbers.end(), {static_cast<float>(d.class_id), d.confidence, d.box.x, d.box.y, d.box.w, d.box.h});
  }
  return numbers;
}

FakeMachine::FakeMachine() {
  use_cache(cache.path());
  options.threads = 1;
  options.log = [this](Severity severity, const std::string& line) {
    log += (severity == Severity::warning ? "warning: " : "") + line + "\n";
  };
}

FakeMachine::~FakeMachine() { use_cache("off"); }

void FakeMachine::start_afresh() {
  log.clear();
  driver_loaded = false;
  cpu.flop_compiled = gpu.flop_compiled = 0;
  cpu.requests = gpu.requests = 0;
  cpu.compiles.clear();
  gpu.compiles.clear();
}

Model FakeMachine::load_on(FakeHardware& hardware) {
  start_afresh();
  const auto open_hardware = [&](Precision precision, KernelChoice kernels) {
    if (hardware.library_missing && (precision != Precision::fp16 || kernels != KernelChoice::own))
      throw Error("cannot load cuDNN", "install it");
    return std::make_unique<FakeDevice>(Workings{hardware, now_ms_});
  };
  const auto choose = [&](const Graph& graph, const ModelOptions& given) {
    return choose_named(open_hardware, FakeDevice({cpu, now_ms_}), graph, given);
  };
  return Model(load_model(small_network(), {"small.cfg", "small.weights", ""}, options, choose));
}

Model FakeMachine::load(Network network, const ModelFiles& files) {
  start_afresh();
  return Model(load_model(std::move(network), files, options, [this](const Graph& graph, const ModelOptions& given) {
    const Gauges gauges{[this] { return now_ms_.load(); }, [this] { return busy; }};
    return choose_by_trial(FakeDevice({cpu, now_ms_}), *this, graph, given, gauges, without_cuda);
  }));
}

void FakeMachine::use_cache(const std::string& path) { setenv("DETECTOR_CACHE_DIR", path.c_str(), 1); }

std::vector<std::string> FakeMachine::cache_entries() const {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(cache.path())) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
  return paths;
}

void FakeMachine::let_hours_pass(int hours) const {
  for (const std::string& path : cache_entries()) {
    std::filesystem::last_write_time(path, std::filesystem::last_write_time(path) - std::chrono::hours(hours));
  }
}

std::optional<std::vector<KnownGpu>> FakeMachine::remembered() const {
  std::vector<KnownGpu> known;
  known.reserve(gpus.size());
  for (FakeHardware* hardware : gpus) known.push_back(describe_gpu(FakeDevice({*hardware, now_ms_})));
  return known;
}

std::vector<std::unique_ptr<Device>> FakeMachine::open(const LogSink& /*sink*/) const {
  driver_loaded = true;
  std::vector<std::unique_ptr<Device>> devices;
  devices.reserve(gpus.size());
  for (FakeHardware* hardware : gpus) devices.push_back(std::make_unique<FakeDevice>(Workings{*hardware, now_ms_}));
  return devices;
}

}  // namespace detector::test
