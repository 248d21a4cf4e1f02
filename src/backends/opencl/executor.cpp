#include "backends/opencl/executor.h"

#include <cstring>

#include "backends/opencl/runner.h"
#include "base/clock.h"
#include "graph/resize.h"

namespace detector::opencl {
namespace {

void resize(const ImageView& frame, const Shape& input, const Preprocessing& preprocessing, float* planes) {
  const Placement placement = place_picture(frame.width, frame.height, input, preprocessing);
  const std::size_t plane = input.pixels();
  for (int y = 0; y < input.h; ++y) {
    for (int x = 0; x < input.w; ++x, ++planes) {
      float pixel[kMaxPictureChannels];
      sample_input(frame, placement, input.c, y, x, pixel);
      for (int c = 0; c < input.c; ++c) planes[c * plane] = pixel[c];
    }
  }
}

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
    cl_int layer = 0;
    std::memcpy(&layer, slot.status->host(), sizeof layer);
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
    auto* planes = static_cast<float*>(slot.input->host());
    const Shape& input = network_.input;
    if (request.frames == nullptr) std::memcpy(planes, request.tensors, input.size() * request.count * sizeof(float));
    for (int i = 0; request.frames != nullptr && i < request.count; ++i) {
      resize(request.frames[i], input, request.preprocessing, planes + i * input.size());
    }
    slot.images = request.count;
    slot.threshold = request.threshold;
    slot.times.prepare_ms = watch.ms();
    return slot;
  }

  const float* values_of(Slot& slot, std::size_t result, int image) const {
    return static_cast<const float*>(slot.results[result].host()) + network_.results[result].shape.size() * image;
  }

  void read_candidates(Slot& slot, Response& response) const {
    const std::vector<HeadDecoder>& decoders = network_.decoders;
    response.candidates.resize(slot.images);
    for (int image = 0; image < slot.images; ++image) {
      Candidates& candidates = response.candidates[image];
      candidates.reset(decoders.empty() ? 0 : decoders.front().head.formula.classes);
      for (std::size_t i = 0; i < decoders.size() && !response.non_finite_layer; ++i) {
        const HeadValues values{values_of(slot, network_.head_results[i], image), 1, decoders[i].grid.pixels()};
        if (!decoders[i].decode(values, *slot.threshold, candidates))
          response.non_finite_layer = decoders[i].head.layer;
      }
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
