#include "backends/cpu/plan.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "backends/cpu/input.h"
#include "backends/cpu/isa.h"
#include "backends/cpu/lowering.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread_team.h"
#include "runtime/host_executor.h"

namespace detector::cpu {
namespace {

constexpr int kInputRowsPerTask = 32;

class CpuPlan : public Plan {
 public:
  CpuPlan(const Graph& graph, const Isa& isa, Precision precision, const Resources& resources)
      : program(lower(graph, isa, precision, resources)),
        half_is_faster(precision != Precision::half && gains_from_pairs(graph, isa, resources)),
        decoders(head_decoders(graph)) {
    for (const NodeId id : graph.outputs) output_layers.push_back(graph.nodes[id].layer);
    if (graph.prototypes) prototypes_layer = graph.nodes[*graph.prototypes].layer;
  }

  std::unique_ptr<Executor> open(int batch) const override;
  int threads() const override { return program.threads; }

  std::vector<double> floors_ms() const override {
    const double peak = peak_flop_per_ms(program.kernels->products) * program.threads;
    const double pair_peak =
        program.pairs == nullptr ? peak : 2 * peak_flop_per_ms(program.pairs->products) * program.threads;
    std::vector<double> floors = {0};  // The input's.
    for (const Program::Line& line : program.lines) {
      floors.push_back((line.needed_flop - line.pair_flop) / peak + line.pair_flop / pair_peak);
    }
    return floors;
  }

  bool gains_from_half() const override { return half_is_faster; }

  std::string describe_half() const override {
    double flop = 0;
    double pair_flop = 0;
    for (const Program::Line& line : program.lines) {
      flop += line.needed_flop;
      pair_flop += line.pair_flop;
    }
    if (pair_flop == 0) return "with all of the arithmetic in FP32, as nothing here is faster in 16 bits";
    return concat("with ", fixed(100 * pair_flop / flop, 0), "% of the arithmetic in ", program.pairs->format, " (",
                  program.pairs->name, ")");
  }

  Program program;
  bool half_is_faster;
  std::vector<HeadDecoder> decoders;
  std::vector<int> output_layers;
  int prototypes_layer = -1;
};

/// A frame is one run of the team: the input, then the program's steps, then any tensors that are returned.
class CpuExecutor : public HostExecutor, private ThreadTeam::Work {
 public:
  explicit CpuExecutor(const CpuPlan& plan)
      : plan_(plan),
        program_(plan.program),
        input_tasks_(count_parts(program_.input.shape.h, kInputRowsPerTask, program_.threads)),
        output_stage_(static_cast<int>(program_.steps.size()) + 1),
        team_(program_.threads, stage_tasks()),
        memory_(program_.context_bytes() / sizeof(float)),
        resizer_(program_.input.shape),
        non_finite_(plan.output_layers.size()) {
    for (const std::size_t offset : program_.arena.offsets) blocks_.push_back(memory_.data() + offset / sizeof(float));
  }

  std::vector<StepProfile> profile(const Request& request, int runs) override {
    const std::vector<Program::Line>& lines = program_.lines;
    std::vector<std::vector<double>> times(lines.size() + 1, std::vector<double>(runs));
    for (int pass = 0; pass < runs; ++pass) {
      for (int image = 0; image < request.count; ++image) {
        compute(request, image, nullptr);
        double start = 0;
        for (std::size_t line = 0; line < times.size(); ++line) {
          // Stage n is step n − 1, so a line ends with the stage numbered as the next line's first step.
          const double end = team_.ms_until_end_of(line < lines.size() ? lines[line].first_step : output_stage_ - 1);
          times[line][pass] += end - std::exchange(start, end);
        }
      }
    }
    std::vector<StepProfile> steps = {{-1, "input", "interleave", program_.input.shape}};
    for (const Program::Line& line : lines) steps.push_back(line.profile);
    for (std::size_t line = 0; line < steps.size(); ++line) {
      steps[line].flop *= request.count;
      steps[line].ms = median(times[line]);
    }
    return steps;
  }

 private:
  std::vector<int> stage_tasks() const {
    std::vector<int> tasks = {input_tasks_};
    for (const auto& step : program_.steps) tasks.push_back(step->tasks());
    tasks.push_back(program_.threads);
    return tasks;
  }

  Workspace workspace(int thread) const {
    float* scratch = memory_.data() + program_.arena.bytes / sizeof(float) + thread * program_.scratch_floats;
    return {*program_.kernels,     blocks_.data(), program_.weights.data(),
            program_.zeros.data(), scratch,        program_.reads_planes ? planes_ : nullptr};
  }

  void compute(const Request& request, int image, std::vector<Tensor>* outputs) {
    planes_ = request.frames != nullptr ? nullptr : request.tensors + image * program_.input.shape.size();
    if (planes_ == nullptr) resizer_.aim(request.frames[image], request.preprocessing);
    outputs_ = outputs;
    team_.run(*this);
  }

  void run(const Request& request, int image, Response& response) override {
    std::vector<Tensor>* outputs = request.threshold ? nullptr : &response.tensors[image];
    if (outputs != nullptr) outputs->resize(non_finite_.size());
    for (std::size_t i = 0; outputs != nullptr && i < outputs->size(); ++i) {
      (*outputs)[i].shape = program_.results[i].shape;
      (*outputs)[i].values.resize(program_.results[i].shape.size());
      non_finite_[i] = false;
    }
    compute(request, image, outputs);
    const double prepare_ms = team_.ms_until_end_of(0);
    const double network_ms = team_.ms_until_end_of(output_stage_ - 1);
    response.times.prepare_ms += prepare_ms;
    response.times.network_ms += network_ms - prepare_ms;
    response.times.decode_ms += team_.ms_until_end_of(output_stage_) - network_ms;
    if (request.threshold) return decode(request, response.candidates[image], response);
    for (std::size_t i = 0; i < non_finite_.size(); ++i) {
      if (non_finite_[i] && !response.non_finite_layer) response.non_finite_layer = plan_.output_layers[i];
    }
  }

  void decode(const Request& request, Candidates& candidates, Response& response) const {
    const Stopwatch watch;
    const HeadFormula formula = plan_.decoders.empty() ? HeadFormula{} : plan_.decoders.front().head.formula;
    candidates.reset(formula.classes, formula.extras);
    const View* view = program_.results.data() + plan_.output_layers.size();
    for (const HeadDecoder& decoder : plan_.decoders) {
      const HeadValues values{workspace(0).at(*view), static_cast<std::size_t>(view->stride), 1};
      if (!decoder.decode(values, *request.threshold, candidates) && !response.non_finite_layer) {
        response.non_finite_layer = decoder.head.layer;
      }
      ++view;
    }
    if (formula.task == Task::segment && request.prototypes && !candidates.boxes.empty()) {
      Tensor& prototypes = candidates.prototypes;
      prototypes.shape = view->shape;
      prototypes.values.resize(view->shape.size());
      const Range pixels = {0, static_cast<std::ptrdiff_t>(view->shape.pixels())};
      if (!copy_out(*view, pixels, prototypes) && !response.non_finite_layer)
        response.non_finite_layer = plan_.prototypes_layer;
    }
    response.times.decode_ms += watch.ms();
  }

  void run(int stage, int task, int thread) noexcept override {
    const Workspace space = workspace(thread);
    if (stage == 0) return write_input(task, space);
    if (stage == output_stage_) return write_outputs(task);
    program_.steps[stage - 1]->run(task, space);
  }

  void write_input(int task, const Workspace& space) const {
    const Shape& shape = program_.input.shape;
    const Range rows = part_of(shape.h, input_tasks_, task);
    if (planes_ == nullptr) return resizer_.write_rows(rows, space.at(program_.input));
    if (space.planes != nullptr) return;
    space.kernels.interleave(planes_ + rows.first * shape.w, static_cast<std::ptrdiff_t>(shape.pixels()), shape.c,
                             rows.size() * shape.w, space.row(program_.input, rows.start()));
  }

  void write_outputs(int task) {
    for (std::size_t i = 0; outputs_ != nullptr && i < outputs_->size(); ++i) {
      const View& view = program_.results[i];
      const Range pixels = part_of(static_cast<std::ptrdiff_t>(view.shape.pixels()), program_.threads, task);
      if (!copy_out(view, pixels, (*outputs_)[i])) non_finite_[i] = true;
    }
  }

  /// Returns whether all the values are finite.
  bool copy_out(const View& view, const Range& pixels, Tensor& tensor) const {
    constexpr std::ptrdiff_t kCachedPixels = 256;
    bool finite = true;
    for (std::ptrdiff_t first = pixels.first; first < pixels.end; first += kCachedPixels) {
      const Range run = {first, std::min(pixels.end, first + kCachedPixels)};
      finite &= program_.kernels->deinterleave(workspace(0).at(view, first), view.stride, view.shape.c, run.size(),
                                               tensor.values.data() + first,
                                               static_cast<std::ptrdiff_t>(view.shape.pixels()));
    }
    return finite;
  }

  const CpuPlan& plan_;
  const Program& program_;
  int input_tasks_;
  int output_stage_;
  ThreadTeam team_;
  Buffer memory_;  ///< The arena, then each thread's scratch.
  std::vector<float*> blocks_;
  Resizer resizer_;

  // Of the frame being computed.
  const float* planes_ = nullptr;
  std::vector<Tensor>* outputs_ = nullptr;
  std::vector<std::atomic<bool>> non_finite_;  ///< For each output.
};

// The images of a batch run one after another, so the batch size costs nothing.
std::unique_ptr<Executor> CpuPlan::open(int /*batch*/) const {
  require_memory(static_cast<double>(program.context_bytes()), "the network's tensors");
  return std::make_unique<CpuExecutor>(*this);
}

}  // namespace

std::shared_ptr<const Plan> make_plan(const Graph& graph, const Isa& isa, Precision precision,
                                      const Resources& resources) {
  return std::make_shared<const CpuPlan>(graph, isa, precision, resources);
}

}  // namespace detector::cpu
