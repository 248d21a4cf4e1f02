#include "opencl/spy.h"

#include <chrono>
#include <cstring>
#include <map>
#include <mutex>
#include <thread>

#include "runtime/compare.h"

// PoCL's compiler leaks, and a stalled device's memory is kept on purpose. The spy counts our resources instead.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }

namespace detector::opencl {
namespace {

struct Launch {
  bool tiled = false;
  Arguments arguments{};
};

// A driver's functions take no context. This is never freed, since abandoned threads may outlast the tests.
struct Shared {
  std::mutex mutex;
  Api real;
  std::shared_ptr<Spy> spy;
  std::map<const void*, Launch> launches;  // By kernel, and by event.
};
Shared& shared = *new Shared;

std::shared_ptr<Spy> current() {
  const std::lock_guard<std::mutex> lock(shared.mutex);
  return shared.spy;
}

Launch recall(const void* object) {
  const std::lock_guard<std::mutex> lock(shared.mutex);
  const auto found = shared.launches.find(object);
  return found == shared.launches.end() ? Launch{false, {0, 0, 0, -1}} : found->second;
}

void record(const void* object, const std::optional<Launch>& launch) {
  const std::lock_guard<std::mutex> lock(shared.mutex);
  if (launch) {
    shared.launches[object] = *launch;
  } else {
    shared.launches.erase(object);
  }
}

void raise(std::atomic<std::size_t>& largest, std::size_t value) { largest = std::max(largest.load(), value); }

#define COUNT(function, counter)            \
  cl.function = [](auto... values) {        \
    ++current()->counter;                   \
    return shared.real.function(values...); \
  }

void count_calls(Api& cl) {
  COUNT(clCreateProgramWithSource, source_builds);
  COUNT(clWaitForEvents, waits);
  COUNT(clEnqueueReadBuffer, copies);
  COUNT(clEnqueueWriteBuffer, copies);
  COUNT(clEnqueueUnmapMemObject, unmaps);
  COUNT(clCreateContext, creations);
  COUNT(clCreateCommandQueue, creations);
  COUNT(clReleaseMemObject, releases);
  COUNT(clReleaseCommandQueue, releases);
  COUNT(clReleaseContext, releases);
  cl.clCreateBuffer = [](cl_context context, cl_mem_flags flags, std::size_t bytes, void* host, cl_int* status) {
    ++current()->creations;
    raise(current()->largest_buffer, bytes);
    return shared.real.clCreateBuffer(context, flags, bytes, host, status);
  };
}

void follow_launches(Api& cl) {
  cl.clCreateKernel = [](cl_program program, const char* name, cl_int* status) {
    cl_kernel kernel = shared.real.clCreateKernel(program, name, status);
    record(kernel, Launch{std::strcmp(name, "convolve_tiled") == 0});
    return kernel;
  };
  cl.clSetKernelArg = [](cl_kernel kernel, cl_uint place, std::size_t bytes, const void* value) {
    if (bytes == sizeof(Arguments)) record(kernel, Launch{recall(kernel).tiled, *static_cast<const Arguments*>(value)});
    return shared.real.clSetKernelArg(kernel, place, bytes, value);
  };
  cl.clEnqueueNDRangeKernel = [](cl_command_queue queue, cl_kernel kernel, cl_uint sides, const std::size_t* offset,
                                 const std::size_t* global, const std::size_t* local, cl_uint count,
                                 const cl_event* events, cl_event* event) {
    const std::shared_ptr<Spy> spy = current();
    raise(spy->largest_group, local[0] * local[1]);
    cl_int status = spy->before_launch ? spy->before_launch(recall(kernel).arguments) : CL_SUCCESS;
    if (status != CL_SUCCESS) return status;
    if (recall(kernel).arguments.layer == spy->stalled_layer) spy->has_stalled = true;
    status = shared.real.clEnqueueNDRangeKernel(queue, kernel, sides, offset, global, local, count, events, event);
    record(*event, recall(kernel));
    return status;
  };
  cl.clReleaseEvent = [](cl_event event) {
    record(event, std::nullopt);
    return shared.real.clReleaseEvent(event);
  };
}

void disturb(Api& cl) {
  cl.clBuildProgram = [](auto... values) {
    const std::shared_ptr<Spy> spy = current();
    const cl_int status = spy->before_build ? spy->before_build() : CL_SUCCESS;
    return status != CL_SUCCESS ? status : shared.real.clBuildProgram(values...);
  };
  cl.clEnqueueMapBuffer = [](auto... values) {
    ++current()->maps;
    if (current()->has_stalled) hang();
    return shared.real.clEnqueueMapBuffer(values...);
  };
  cl.clGetEventInfo = [](cl_event event, cl_event_info key, std::size_t bytes, void* value, std::size_t* written) {
    const cl_int status = shared.real.clGetEventInfo(event, key, bytes, value, written);
    if (recall(event).arguments.layer == current()->stalled_layer) *static_cast<cl_int*>(value) = CL_RUNNING;
    return status;
  };
  // The same times on every machine.
  cl.clGetEventProfilingInfo = [](cl_event event, cl_profiling_info key, std::size_t, void* value, std::size_t*) {
    const std::shared_ptr<Spy> spy = current();
    ++spy->timings;
    const Launch launch = recall(event);
    const auto items = std::max<cl_ulong>(launch.arguments.end_item - launch.arguments.first_item, spy->items_at_once);
    const cl_ulong item_ns = !launch.tiled          ? spy->item_ns.load()
                             : spy->tiled_is_faster ? spy->item_ns / 100
                                                    : spy->item_ns * 100;
    const bool end = key == CL_PROFILING_COMMAND_END;
    const cl_ulong delay_ns = end && launch.tiled && spy->hiccups > 0 ? cl_ulong{100'000'000} * spy->hiccups-- : 0;
    *static_cast<cl_ulong*>(value) = end ? items * item_ns + delay_ns : 0;
    return CL_SUCCESS;
  };
}

}  // namespace

cl_int hang() {
  std::this_thread::sleep_for(std::chrono::hours(24));
  return CL_SUCCESS;
}

void OpenClTest::SetUp() {
  settings.deadline_s = settings.build_deadline_s = 600;
  try {
    hardware = find_hardware(settings).front();
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  spy = std::make_shared<Spy>();
  const std::lock_guard<std::mutex> lock(shared.mutex);
  if (!shared.spy) shared.real = hardware.cl;
  shared.spy = spy;
  count_calls(hardware.cl);
  follow_launches(hardware.cl);
  disturb(hardware.cl);
}

Graph chain(int layers) {
  Random random(5);
  Graph graph({16, 12, 12});
  for (int layer = 0; layer < layers; ++layer) {
    graph.add(reference::seeded_conv(random, 16, 16, square_window(3, 1, 1), 1, Activation::leaky), {layer}, layer);
  }
  graph.outputs = {graph.last()};
  return graph;
}

Response run_once(const Plan& plan, const Graph& graph) {
  return run_tensors(*plan.open(1), std::vector<float>(graph.input_shape().size(), 1).data(), 1);
}

}  // namespace detector::opencl
