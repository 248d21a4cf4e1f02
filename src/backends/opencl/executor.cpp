#include "backends/opencl/executor.h"

#include <cstring>

#include "backends/opencl/pictures.h"
#include "backends/opencl/runner.h"
#include "base/clock.h"

namespace detector::opencl {
namespace {

// The caller's memory is touched only here, on the caller's thread, so a stalled device can never reach it.
class OpenClExecutor : public Executor {
 public:
  OpenClExecutor(const std::shared_ptr<const Network>& network, int batch)
      : network_(*network),
        runner_(make_guarded<Runner>(network->session->health, network->session->settings.deadline_s, network, batch)),
        watchdog_(network->session->health, network->session->settings.deadline_s) {
    watchdog_.run([&runner = *runner_](Progress& progress) { runner.allocate(progress); });
  }

  void submit(const Request& request) override {
    Slot& slot = stage(request);
    watchdog_.start([&runner = *runner_, &slot](Progress& /*unused*/) { runner.run(slot); });
    ++in_flight_;
  }

  void wait(Response& response) override {
    Slot& slot = runner_->slots[oldest_];
    // With nothing else in flight the same slot serves again, so a caller that never overlaps touches only one.
    if (--in_flight_ > 0) oldest_ = (oldest_ + 1) % runner_->slots.size();
    remembering_failure([&] { watchdog_.finish(); });

    const Stopwatch watch;
    const cl_int layer = slot.status_word(kNonFiniteLayer);
    response.non_finite_layer.reset();
    if (layer != kAllFinite) response.non_finite_layer = layer;
    if (slot.threshold) {
      read_candidates(slot, response);
    } else {
      read_tensors(slot, response);
    }
    response.times = slot.times;
    response.times.decode_ms = watch.ms();
  }

  std::vector<StepProfile> profile(const Request& request, int runs) override {
    std::vector<std::vector<double>> times(network_.operations.size());
    for (int run = 0; run < runs; ++run) {
      Slot& slot = stage(request);
      remembering_failure([&] {
        const std::vector<double> each = watchdog_.compute(
            [&runner = *runner_, &slot](Progress& /*unused*/) { return runner.time_operations(slot); });
        for (std::size_t i = 0; i < each.size(); ++i) times[i].push_back(each[i]);
      });
    }
    std::vector<StepProfile> profiles;
    for (std::size_t i = 0; i < times.size(); ++i) {
      StepProfile& step = profiles.emplace_back(network_.operations[i].description);
      step.flop *= request.count;
      step.ms = median(times[i]);
    }
    return profiles;
  }

 private:
  // A slot whose job failed may still belong to the device, so nothing more is staged.
  template <class Work>
  void remembering_failure(Work work) {
    try {
      work();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
      std::rethrow_exception(failure_);
    }
  }

  Slot& stage(const Request& request) {
    if (failure_) std::rethrow_exception(failure_);
    const Stopwatch watch;
    Slot& slot = runner_->slots[(oldest_ + in_flight_) % runner_->slots.size()];
    auto* staged = static_cast<unsigned char*>(slot.input->host());
    const Shape& input = network_.input;
    slot.pictures = request.frames != nullptr;
    if (slot.pictures) {
      for (int i = 0; i < request.count; ++i) {
        const std::size_t start = picture_bytes(input) * i;
        slot.input_bytes = start + packer_.pack(request.frames[i], input, request.preprocessing, staged + start);
      }
    } else {
      slot.input_bytes = input.size() * request.count * sizeof(float);
      std::memcpy(staged, request.tensors, slot.input_bytes);
    }
    slot.images = request.count;
    slot.threshold = request.threshold;
    slot.prototypes = request.prototypes;
    slot.times.prepare_ms = watch.ms();
    return slot;
  }

  const float* values_of(Slot& slot, std::size_t result, int image) const {
    return static_cast<const float*>(slot.results[result].host()) + network_.results[result].shape.size() * image;
  }

  void read_candidates(Slot& slot, Response& response) {
    const std::size_t count = slot.list ? slot.status_word(kCandidates) : 0;
    reader_.read(network_.record_format, slot.list ? slot.list->host() : nullptr, count, slot.images, response);
    for (std::size_t i = 0; i < network_.results.size(); ++i) {
      if (slot.wants(network_.results[i])) read_prototypes(network_.results[i].shape, values_of(slot, i, 0), response);
    }
  }

  void read_tensors(Slot& slot, Response& response) const {
    response.tensors.resize(slot.images);
    for (int image = 0; image < slot.images; ++image) {
      std::vector<Tensor>& tensors = response.tensors[image];
      tensors.resize(network_.output_results.size());
      for (std::size_t i = 0; i < tensors.size(); ++i) {
        const float* values = values_of(slot, network_.output_results[i], image);
        tensors[i].shape = network_.results[network_.output_results[i]].shape;
        tensors[i].values.assign(values, values + tensors[i].shape.size());
      }
    }
  }

  const Network& network_;
  std::shared_ptr<Runner> runner_;
  Watchdog watchdog_;  ///< After the runner, so that its jobs are over before that is freed.
  PicturePacker packer_;
  CandidateListReader reader_;
  std::exception_ptr failure_;
  std::size_t oldest_ = 0;
  std::size_t in_flight_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_executor(const std::shared_ptr<const Network>& network, int batch) {
  network->require_room(batch);
  return std::make_unique<OpenClExecutor>(network, batch);
}

}  // namespace detector::opencl
