// Finding OpenCL GPUs without loading a driver at every start.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/backend.h"

namespace detector {

/// What can be known of a GPU without its driver.
struct KnownGpu {
  std::string id;
  std::string name;
  std::string cache_key;
};

KnownGpu describe_gpu(const Device& gpu);

class GpuFinder {
 public:
  virtual ~GpuFinder() = default;

  /// What `open` would find, if that is known without loading anything.
  virtual std::optional<std::vector<KnownGpu>> remembered() const = 0;
  /// Loads the drivers. A GPU that cannot be opened is left out, and the log says why. A wrong setting is an Error.
  virtual std::vector<std::unique_ptr<Device>> open(const LogSink& log) const = 0;
};

/// Asking OpenCL for its devices loads every installed driver, and some bring a whole compiler. So the answer is kept
/// in the disk cache, and a machine that has no GPU's device node is not asked at all. CPU-type devices are left out.
class OpenclFinder : public GpuFinder {
 public:
  /// `root` goes before /dev and /etc.
  explicit OpenclFinder(const std::string& root = "");

  std::optional<std::vector<KnownGpu>> remembered() const override;
  std::vector<std::unique_ptr<Device>> open(const LogSink& log) const override;

 private:
  std::string installation_;  // Changes with the drivers and the hardware. Empty if there can be no GPU.
};

}  // namespace detector
