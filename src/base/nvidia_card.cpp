#include "base/nvidia_card.h"

#include <filesystem>
#include <fstream>

namespace detector {
namespace {

namespace fs = std::filesystem;

bool file_starts(const fs::path& path, const char* start) {
  std::string word;
  return std::ifstream(path) >> word && word.rfind(start, 0) == 0;
}

}  // namespace

bool has_nvidia_card(const std::string& root) {
  std::error_code failure;
  for (const char* sign : {"/dev/nvidiactl", "/dev/nvmap", "/etc/nv_tegra_release", "/usr/lib/wsl/lib/libcuda.so.1"}) {
    if (fs::exists(root + sign, failure)) return true;
  }
  for (fs::directory_iterator at(root + "/sys/bus/pci/devices", failure), end; !failure && at != end;
       at.increment(failure)) {
    // Class 3 is a display or 3D controller. NVIDIA also makes bridges and sound devices.
    if (file_starts(at->path() / "vendor", "0x10de") && file_starts(at->path() / "class", "0x03")) return true;
  }
  return false;
}

}  // namespace detector
