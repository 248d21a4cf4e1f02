#include "backends/cpu/cpu_backend.h"

#include <algorithm>
#include <fstream>

#include "backends/cpu/isa.h"
#include "backends/cpu/plan.h"
#include "base/error.h"
#include "base/text.h"
#include "base/thread_team.h"

namespace detector::cpu {
namespace {

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const std::size_t colon = line.find(": ");
    if (line.rfind("model name", 0) == 0 && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

std::string count_threads(int threads) { return concat(threads, threads == 1 ? " thread" : " threads"); }

class CpuDevice : public Device {
 public:
  DeviceInfo info() const override {
    std::string details = count_threads(default_threads());
    for (const std::string& isa : usable_isas()) details += ", " + isa;
    return {"cpu", processor_name(), details};
  }

  Precision half_precision() const override { return Precision::half; }

  std::shared_ptr<const Plan> compile(const Graph& graph, const CompileOptions& options) const override {
    // Threads beyond the cores would only take turns, and cut every layer into less efficient pieces.
    const int threads = options.threads > 0 ? std::min(options.threads, usable_cores()) : default_threads();
    if (threads < options.threads) {
      inform(options.log, concat("using ", count_threads(threads), ", not ", options.threads,
                                 ": this process cannot run more at once"));
    }
    return make_plan(graph, isa_named(options.isa, options.precision), options.precision,
                     {threads, read_caches(), options.workspace_bytes, options.always_16_bit});
  }
};

}  // namespace

std::unique_ptr<Device> open_device() { return std::make_unique<CpuDevice>(); }

std::vector<std::string> usable_isas() {
  std::vector<std::string> names;
  for (const Isa& isa : ranked_isas()) names.emplace_back(isa.kernels->name);
  return names;
}

}  // namespace detector::cpu
