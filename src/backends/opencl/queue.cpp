#include "backends/opencl/queue.h"

#include <algorithm>
#include <chrono>

#include "base/clock.h"

namespace detector::opencl {
namespace {

// From 65,535 on, PoCL would compile each kernel a second time.
constexpr std::size_t kMostGroups = 32768;

}  // namespace

Queue::Queue(const Session& session, const Program& program, Progress& progress)
    : cl_(session.hardware.cl),
      health_(*session.health),
      program_(program),
      progress_(progress),
      launch_ms_(session.settings.launch_ms),
      least_groups_(session.hardware.compute_units) {
  queue_ = create("clCreateCommandQueue", cl_.clCreateCommandQueue, cl_.clReleaseCommandQueue, session.context.get(),
                  session.hardware.device, CL_QUEUE_PROFILING_ENABLE);
  const cl_int status[kStatusWords] = {kAllFinite, 0};
  status_ = session.allocate(CL_MEM_READ_WRITE, sizeof status, status);
}

Queue::~Queue() {
  for (const Command& command : commands_) {
    cl_event event = command.event.get();
    cl_.clWaitForEvents(1, &event);
  }
}

template <class Enqueue>
void Queue::enqueue(const char* call, const std::string& activity, Enqueue function) {
  progress_.note(activity);
  cl_event event = nullptr;
  check(function(&event), call);
  commands_.push_back({{event, {cl_.clReleaseEvent}}, &activity});
}

void Queue::launch(const Step& step, const Operands& operands, int images) {
  const std::size_t group = program_.group_items[static_cast<std::size_t>(step.kernel)];
  const std::size_t items = step.items(images);
  const double most_flop = launch_ms_ * program_.flop_per_ms;
  const double timely_groups = most_flop / (step.item_flop * static_cast<double>(group));
  const std::size_t most_groups =
      std::max(least_groups_, static_cast<std::size_t>(std::min(timely_groups, static_cast<double>(kMostGroups))));
  // Equal shares, since a small remainder would leave most of the device idle.
  const std::size_t launches = round_up(items, most_groups * group) / (most_groups * group);
  const std::size_t share = round_up(round_up(items, launches) / launches, group);
  for (std::size_t first = 0; first < items; first += share) {
    const std::size_t end = std::min(first + share, items);
    const double flop = step.item_flop * static_cast<double>(end - first);
    // A driver's watchdog times all that it was handed at once.
    if (unflushed_flop_ > 0 && unflushed_flop_ + flop > most_flop) flush();
    unflushed_flop_ += flop;
    launch_items(step, operands, images, first, end);
  }
}

void Queue::launch_items(const Step& step, const Operands& operands, int images, std::size_t first, std::size_t end) {
  const auto index = static_cast<std::size_t>(step.kernel);
  Arguments arguments = step.arguments;
  arguments.first_item = static_cast<int>(first);
  arguments.end_item = static_cast<int>(end);
  arguments.pixels = static_cast<int>(step.pixels(images));
  const std::size_t group = program_.group_items[index];
  const std::size_t local[] = {group, 1};
  const std::size_t global[] = {group, std::max<std::size_t>(1, round_up(end - first, group) / group)};
  enqueue("clEnqueueNDRangeKernel", step.activity, [&](cl_event* event) {
    Owned<cl_kernel>& kernel = kernels_[index];
    if (!kernel) {
      kernel =
          create("clCreateKernel", cl_.clCreateKernel, cl_.clReleaseKernel, program_.handle.get(), kKernelNames[index]);
    }
    cl_uint place = 0;
    for (cl_mem given : {operands.out, operands.in, operands.other, operands.constants, status_.get()}) {
      cl_mem buffer = given != nullptr ? given : operands.out;  // Not every driver takes a null buffer.
      check(cl_.clSetKernelArg(kernel.get(), place++, sizeof(cl_mem), &buffer), "clSetKernelArg");
    }
    check(cl_.clSetKernelArg(kernel.get(), place, sizeof arguments, &arguments), "clSetKernelArg");
    return cl_.clEnqueueNDRangeKernel(queue_.get(), kernel.get(), 2, nullptr, global, local, 0, nullptr, event);
  });
}

void Queue::write(cl_mem buffer, const void* from, std::size_t bytes, const std::string& activity) {
  enqueue("clEnqueueWriteBuffer", activity, [&](cl_event* event) {
    return cl_.clEnqueueWriteBuffer(queue_.get(), buffer, CL_FALSE, 0, bytes, from, 0, nullptr, event);
  });
}

void Queue::read(cl_mem buffer, void* to, std::size_t bytes, const std::string& activity) {
  enqueue("clEnqueueReadBuffer", activity, [&](cl_event* event) {
    return cl_.clEnqueueReadBuffer(queue_.get(), buffer, CL_FALSE, 0, bytes, to, 0, nullptr, event);
  });
}

void* Queue::map(cl_mem buffer, cl_map_flags flags, std::size_t bytes, const std::string& activity) {
  void* mapped = nullptr;
  enqueue("clEnqueueMapBuffer", activity, [&](cl_event* event) {
    cl_int status = CL_SUCCESS;
    mapped = cl_.clEnqueueMapBuffer(queue_.get(), buffer, CL_FALSE, flags, 0, bytes, 0, nullptr, event, &status);
    return status;
  });
  return mapped;
}

void Queue::unmap(cl_mem buffer, void* mapped, const std::string& activity) {
  enqueue("clEnqueueUnmapMemObject", activity, [&](cl_event* event) {
    return cl_.clEnqueueUnmapMemObject(queue_.get(), buffer, mapped, 0, nullptr, event);
  });
}

void Queue::discard_mapping(cl_mem buffer, void* mapped) {
  cl_event event = nullptr;
  if (cl_.clEnqueueUnmapMemObject(queue_.get(), buffer, mapped, 0, nullptr, &event) != CL_SUCCESS) return;
  commands_.push_back({{event, {cl_.clReleaseEvent}}, nullptr});
}

void Queue::flush() {
  check(cl_.clFlush(queue_.get()), "clFlush");
  unflushed_flop_ = 0;
}

// It polls, which never holds the device up.
void Queue::follow() {
  flush();
  const Stopwatch watch;
  const auto state_of = [&](const Command& command) {
    const auto state = query<cl_int>(cl_.clGetEventInfo, command.event.get(), CL_EVENT_COMMAND_EXECUTION_STATUS);
    check(std::min(state, CL_COMPLETE), "the command");
    return state;
  };
  for (const Command& command : commands_) {
    progress_.note(*command.activity);
    if (&command == &commands_.back()) break;
    while (state_of(command) != CL_COMPLETE) {
      health_.require();
      // Looking late costs under 1% of the wait, on average.
      std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(std::clamp(watch.ms() / 64, 0.02, 5.0)));
    }
  }
}

void Queue::wait() {
  follow();
  cl_event last = commands_.back().event.get();
  check(cl_.clWaitForEvents(1, &last), "clWaitForEvents");
}

void Queue::finish() {
  if (commands_.empty()) return;
  wait();
  commands_.clear();
}

double Queue::finish_timed() {
  const Stopwatch watch;
  wait();
  const double waited_ms = watch.ms();
  double ms = 0;
  for (const Command& command : commands_) {
    const auto start = query<cl_ulong>(cl_.clGetEventProfilingInfo, command.event.get(), CL_PROFILING_COMMAND_START);
    const auto end = query<cl_ulong>(cl_.clGetEventProfilingInfo, command.event.get(), CL_PROFILING_COMMAND_END);
    if (end > start) ms += static_cast<double>(end - start) / 1e6;
  }
  commands_.clear();
  return ms > 0 ? ms : waited_ms;  // A driver's timer may be coarse, or missing.
}

}  // namespace detector::opencl
