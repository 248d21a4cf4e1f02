#include "backends/opencl/program.h"

#include <algorithm>
#include <optional>
#include <sstream>

#include "backends/opencl/queue.h"
#include "base/disk_cache.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "graph/ops.h"
#include "runtime/backend.h"

namespace detector::opencl {
namespace {

constexpr const char* kCacheKind = "opencl-programs-1";
constexpr const char* kBuildOptions = "-cl-std=CL1.2 -w";
constexpr const char* kBuilding = "building the kernels";

bool holds_tiles(const Hardware& hardware) {
  constexpr std::size_t kLocalBytes = sizeof(float) * kGroupItems * (kItemPixels * kQuad + kBlock);
  return hardware.group_items >= kGroupItems && hardware.local_bytes >= kLocalBytes;
}

std::string source_for(const Hardware& hardware, bool half) {
  std::string text;
  const auto define = [&](const std::string& name, auto value) {
    text += concat("#define ", name, " ", static_cast<int>(value), "\n");
  };
  define("HALF", half);
  define("TILED", holds_tiles(hardware));
  for (int i = 0; i < kActivationCount; ++i) define(concat("ACTIVATION_", name_of(static_cast<Activation>(i))), i);
  define("POOL_MAX", Pool::Kind::max);
  define("NORMALIZE_RELU", NormalizeChannels::Kind::relu);
  define("NORMALIZE_SHIFTED_EXP", NormalizeChannels::Kind::shifted_exp);
  define("TAP_UNIT", kTapUnit);
  define("HEAD_GAUSSIAN", HeadKind::gaussian_yolo);
  define("HEAD_REGION", HeadKind::region);
  define("HEAD_YOLOV5", HeadKind::yolov5);
  define("HEAD_YOLOX", HeadKind::yolox);
  define("HEAD_DISTANCES", HeadKind::distances);
  define("TASK_POSE", Task::pose);
  define("TASK_OBB", Task::obb);
  return text + kernel_source();
}

void create_context(Session& session, Progress& progress) {
  progress.note("creating a context");
  const Hardware& hardware = session.hardware;
  const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                              reinterpret_cast<cl_context_properties>(hardware.platform), 0};
  session.context = create("clCreateContext", hardware.cl.clCreateContext, hardware.cl.clReleaseContext, properties, 1,
                           &hardware.device, nullptr, nullptr);
}

// Its start, on one line. Empty if the driver gives none.
std::string build_log(const Hardware& hardware, cl_program program) {
  constexpr std::size_t kMostCharacters = 300;
  try {
    std::istringstream words(
        query<std::string>(hardware.cl.clGetProgramBuildInfo, program, hardware.device, CL_PROGRAM_BUILD_LOG));
    std::string line;
    for (std::string word; words >> word;) line += (line.empty() ? "" : " ") + word;
    return line.substr(0, kMostCharacters);
  } catch (const CallFailure&) {
    return "";
  }
}

void build(const Hardware& hardware, cl_program program) {
  try {
    check(hardware.cl.clBuildProgram(program, 1, &hardware.device, kBuildOptions, nullptr, nullptr), "clBuildProgram");
  } catch (const CallFailure& failure) {
    const std::string log = build_log(hardware, program);
    if (log.empty()) throw;
    throw CallFailure(concat(failure.what(), " (", log, ")"));
  }
}

// A kernel that needs many registers may allow fewer work-items than its device does.
void choose_groups(const Hardware& hardware, Program& program) {
  const Api& cl = hardware.cl;
  program.group_items = {};
  for (std::size_t i = 0; i < kKernelNames.size(); ++i) {
    const bool tiled = static_cast<Kernel>(i) == Kernel::convolve_tiled;
    if (tiled && !holds_tiles(hardware)) continue;
    const auto kernel =
        create("clCreateKernel", cl.clCreateKernel, cl.clReleaseKernel, program.handle.get(), kKernelNames[i]);
    const auto most =
        query<std::size_t>(cl.clGetKernelWorkGroupInfo, kernel.get(), hardware.device, CL_KERNEL_WORK_GROUP_SIZE);
    const auto local =
        query<cl_ulong>(cl.clGetKernelWorkGroupInfo, kernel.get(), hardware.device, CL_KERNEL_LOCAL_MEM_SIZE);
    if (tiled && (most < kGroupItems || local > hardware.local_bytes)) continue;
    program.group_items[i] = std::clamp<std::size_t>(std::min(most, hardware.group_items), 1, kGroupItems);
  }
}

// Some drivers finish compiling at a kernel's first launch. That belongs to the load, and in the stored binary.
void warm_up(const Session& session, const Program& program, Progress& progress) {
  Step step;
  step.activity = kBuilding;
  step.arguments.out = {0, 0, 0, 1, 1};
  // The tiled convolution cannot leave early, so it gets the least one that is valid.
  step.arguments.blocks = step.arguments.y.size = step.arguments.x.size = 1;
  step.arguments.span = kQuad;
  const float constants[(1 + kQuad) * kBlock] = {};
  const Buffer buffer = session.allocate(CL_MEM_READ_WRITE, sizeof constants, constants);
  Queue queue(session, program, progress);
  for (std::size_t i = 0; i < kKernelNames.size(); ++i) {
    step.kernel = static_cast<Kernel>(i);
    if (program.has(step.kernel)) queue.launch_items(step, {buffer.get()}, 1, 0, 0);
  }
  queue.finish();
}

void prepare(const Session& session, Program& program, Progress& progress) {
  build(session.hardware, program.handle.get());
  progress.note(kBuilding);
  choose_groups(session.hardware, program);
  warm_up(session, program, progress);
}

// False if the driver will not have it.
bool load_binary(const Session& session, Program& program, const std::string& binary, Progress& progress) {
  progress.note(kBuilding);
  const Api& cl = session.hardware.cl;
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t size = binary.size();
  try {
    program.handle = create("clCreateProgramWithBinary", cl.clCreateProgramWithBinary, cl.clReleaseProgram,
                            session.context.get(), 1, &session.hardware.device, &size, &bytes, nullptr);
    prepare(session, program, progress);
    return true;
  } catch (const CallFailure&) {
    return false;
  }
}

void build_source(const Session& session, Program& program, const std::string& source, Progress& progress) {
  progress.note(kBuilding);
  const Api& cl = session.hardware.cl;
  const char* text = source.c_str();
  program.handle = create("clCreateProgramWithSource", cl.clCreateProgramWithSource, cl.clReleaseProgram,
                          session.context.get(), 1, &text, nullptr);
  prepare(session, program, progress);
}

// Empty if the driver gives none.
std::string binary_of(const Api& cl, cl_program program, Progress& progress) {
  progress.note(kBuilding);
  std::size_t size = 0;
  if (cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != CL_SUCCESS) return "";
  std::string binary(size, '\0');
  char* bytes = binary.data();
  return cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, nullptr) == CL_SUCCESS ? binary : "";
}

}  // namespace

Program& obtain_program(Session& session, bool half, const LogSink& log) {
  Program& program = session.programs[half ? 1 : 0];
  session.health->require();
  if (program.ready) return program;
  const std::string source = source_for(session.hardware, half);
  program.half = half;
  program.cache_key = concat(session.hardware.cache_key(), "|", kBuildOptions, "|", Hash().add(source).hex());

  // Both are parts of a guarded object, so jobs may refer to them.
  Watchdog watchdog(session.health, session.settings.build_deadline_s);
  if (!session.context) watchdog.run([&session](Progress& progress) { create_context(session, progress); });
  if (const std::optional<std::string> stored = read_cache(kCacheKind, program.cache_key)) {
    program.ready = watchdog.compute(
        [&session, &program, stored](Progress& progress) { return load_binary(session, program, *stored, progress); });
    if (program.ready) return program;
  }
  inform(log, concat("Building the ", half ? "FP16" : "FP32", " kernels for ", session.health->device()));
  watchdog.run([&session, &program, source](Progress& progress) { build_source(session, program, source, progress); });
  if (!cache_folder(kCacheKind).empty()) {
    const std::string binary = watchdog.compute([&session, &program](Progress& progress) {
      return binary_of(session.hardware.cl, program.handle.get(), progress);
    });
    if (!binary.empty()) write_cache(kCacheKind, program.cache_key, binary);
  }
  program.ready = true;
  return program;
}

}  // namespace detector::opencl
