#include "engine/gpu_finder.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sstream>

#include "backends/opencl/opencl_backend.h"
#include "base/disk_cache.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/text.h"
#include "build_config.h"

namespace detector {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCacheKind = "opencl-gpus-1";
constexpr std::chrono::hours kLifetime(24);  // For the changes that `installation` cannot see.

// Sorted, and empty if the folder cannot be read.
std::vector<fs::path> files_in(const std::string& folder) {
  std::vector<fs::path> paths;
  std::error_code failure;
  for (fs::directory_iterator at(folder, failure), end; !failure && at != end; at.increment(failure)) {
    paths.push_back(at->path());
  }
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string stamp(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? concat(path, " ", status.st_size, " ", status.st_mtime, "|") : "";
}

// Those that this user may open. Intel, AMD and Mesa's drivers use render nodes; the others are NVIDIA's, WSL's, Arm's,
// Qualcomm's, Vivante's and Imagination's.
std::string gpu_nodes(const std::string& root) {
  std::string nodes;
  for (const char* folder : {"/dev", "/dev/dri"}) {
    for (const fs::path& path : files_in(root + folder)) {
      const std::string name = path.filename();
      for (const char* start : {"renderD", "nvidia", "dxg", "mali", "kgsl", "galcore", "pvr"}) {
        if (name.rfind(start, 0) == 0 && access(path.c_str(), R_OK | W_OK) == 0) nodes += name + "|";
      }
    }
  }
  return nodes;
}

std::string installation(const std::string& root) {
  // Whoever points the loader at a driver wants that driver asked, whatever hardware it reaches and however.
  const std::string vendors = environment("OCL_ICD_VENDORS");
  const std::string vendor_path = environment("OPENCL_VENDOR_PATH");
  std::string text = gpu_nodes(root) + vendors + vendor_path + environment("OCL_ICD_FILENAMES");
  if (text.empty() || DETECTOR_OPENCL == 0) return "";
  for (const char* start : {"DETECTOR_OPENCL_", "LD_LIBRARY_PATH", "RUSTICL_ENABLE", "POCL_DEVICES",
                            "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}) {
    text += variables_starting(start);
  }
  for (const std::string& folder : {root + "/etc/OpenCL/vendors", vendors, vendor_path}) {
    for (const fs::path& icd : files_in(folder)) {
      std::string library;
      if (icd.extension() == ".icd") std::getline(std::ifstream(icd), library);
      text += stamp(icd) + library + stamp(library);
    }
  }
  // An .icd file may give a bare library name. Installing or updating any library rewrites the linker's cache.
  return concat(DETECTOR_VERSION, "|", text, stamp(root + "/etc/ld.so.cache"));
}

std::vector<opencl::ListedDevice> listed_devices(const LogSink& log) {
  try {
    return opencl::list_devices();
  } catch (const opencl::Absent&) {
    return {};  // Most machines have no OpenCL, which is no news.
  } catch (const DeviceError& error) {
    inform(log, concat("Not using OpenCL: ", error.what()));
    return {};
  }
}

}  // namespace

KnownGpu describe_gpu(const Device& gpu) {
  const DeviceInfo info = gpu.info();
  return {info.id, info.name, gpu.cache_key()};
}

OpenclFinder::OpenclFinder(const std::string& root) : installation_(installation(root)) {}

std::optional<std::vector<KnownGpu>> OpenclFinder::remembered() const {
  std::vector<KnownGpu> gpus;
  if (installation_.empty()) return gpus;
  const std::optional<std::string> entry = read_cache(kCacheKind, installation_, kLifetime);
  if (!entry) return std::nullopt;
  std::istringstream text(*entry);
  for (KnownGpu gpu; text >> std::quoted(gpu.id) >> std::quoted(gpu.name) >> std::quoted(gpu.cache_key);) {
    gpus.push_back(gpu);
  }
  return gpus;
}

std::vector<std::unique_ptr<Device>> OpenclFinder::open(const LogSink& log) const {
  std::vector<std::unique_ptr<Device>> gpus;
  if (installation_.empty()) return gpus;
  std::string entry;
  for (const opencl::ListedDevice& listed : listed_devices(log)) {
    if (!listed.gpu) continue;
    try {
      const KnownGpu gpu = describe_gpu(*gpus.emplace_back(opencl::open_device(listed.index)));
      entry += concat(std::quoted(gpu.id), " ", std::quoted(gpu.name), " ", std::quoted(gpu.cache_key), "\n");
    } catch (const Error& error) {
      inform(log, concat("Not using opencl:", listed.index, " (", listed.name, "): ", error.what()));
    }
  }
  write_cache(kCacheKind, installation_, entry);
  return gpus;
}

}  // namespace detector
