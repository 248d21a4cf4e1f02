#include "base/memory.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>
#include <sstream>

#include "base/cgroups.h"
#include "base/error.h"
#include "base/text.h"

namespace detector {
namespace {

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

// The number after `label` on the first line that starts with it.
std::optional<std::size_t> number_in(const std::string& path, const std::string& label = "") {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.compare(0, label.size(), label) != 0) continue;
    std::size_t number = 0;
    if (std::istringstream(line.substr(label.size())) >> number) return number;
    break;
  }
  return std::nullopt;
}

std::size_t left_of(std::size_t limit, std::size_t used) { return limit - std::min(limit, used); }

std::size_t left_by_rlimit(decltype(RLIMIT_AS) resource, const std::string& usage_label) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return kUnlimited;
  return left_of(limit.rlim_cur, number_in("/proc/self/status", usage_label).value_or(0) * 1024);
}

// Page cache counts towards a cgroup's usage but gives way on demand, so only anonymous memory is taken as used.
std::size_t left_by_cgroups() {
  std::size_t left = kUnlimited;
  for (const auto& [folder, unified] : cgroup_folders("memory")) {
    if (const auto limit = number_in(folder + (unified ? "/memory.max" : "/memory.limit_in_bytes"))) {
      const auto used = number_in(folder + "/memory.stat", unified ? "anon " : "total_rss ");
      left = std::min(left, left_of(*limit, used.value_or(0)));
    }
  }
  return left;
}

}  // namespace

std::size_t available_memory() {
  const auto system_kb = number_in("/proc/meminfo", "MemAvailable:");
  return std::min({system_kb ? *system_kb * 1024 : kUnlimited, left_by_cgroups(), left_by_rlimit(RLIMIT_AS, "VmSize:"),
                   left_by_rlimit(RLIMIT_DATA, "VmData:")});
}

void require_memory(double bytes, const std::string& what) {
  constexpr double kTooSmallToAsk = 1 << 20;
  if (bytes < kTooSmallToAsk) return;
  const auto available = static_cast<double>(available_memory());
  if (bytes <= available) return;
  throw Error(
      concat(what, " would take ", describe_bytes(bytes), ", but the memory available is ", describe_bytes(available)),
      "use a smaller size or batch, or free some memory");
}

std::size_t peak_resident_bytes() { return number_in("/proc/self/status", "VmHWM:").value_or(0) * 1024; }

}  // namespace detector
