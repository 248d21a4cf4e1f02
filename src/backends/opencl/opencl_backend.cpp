#include "backends/opencl/opencl_backend.h"

#include <utility>

#include "backends/opencl/device.h"
#include "backends/opencl/executor.h"
#include "base/hash.h"
#include "base/text.h"

namespace detector::opencl {
namespace {

class OpenClPlan : public Plan {
 public:
  explicit OpenClPlan(std::shared_ptr<const Network> network) : network_(std::move(network)) {}

  std::unique_ptr<Executor> open(int batch) const override { return make_executor(network_, batch); }

 private:
  std::shared_ptr<const Network> network_;
};

class OpenClDevice : public Device {
 public:
  explicit OpenClDevice(std::shared_ptr<Session> session) : session_(std::move(session)) {}

  DeviceInfo info() const override {
    const Hardware& hardware = session_->hardware;
    return {hardware.id(), hardware.name,
            concat(hardware.gpu ? "GPU, " : "", hardware.compute_units, " compute units, ",
                   describe_bytes(static_cast<double>(hardware.memory_bytes)),
                   hardware.shares_memory ? " shared with the CPU; " : "; ", hardware.version, ", driver ",
                   hardware.driver)};
  }

  Precision half_precision() const override { return Precision::fp16; }

  std::string cache_key() const override {
    return concat(session_->hardware.cache_key(), "|", Hash().add(kernel_source()).hex());
  }

  std::shared_ptr<const Plan> compile(const Graph& graph, const CompileOptions& options) const override {
    return std::make_shared<const OpenClPlan>(compile_network(session_, graph, options));
  }

 private:
  std::shared_ptr<Session> session_;
};

}  // namespace

std::unique_ptr<Device> open_hardware(const Hardware& hardware, const Settings& settings) {
  if (!hardware.objection.empty()) {
    throw Error(concat(hardware.id(), " (", hardware.name, ") cannot be used: ", hardware.objection),
                concat("install or update ", kDriverAdvice, ", or use another device"));
  }
  return std::make_unique<OpenClDevice>(Session::open(hardware, settings));
}

std::vector<ListedDevice> list_devices() {
  std::vector<ListedDevice> devices;
  for (const Hardware& found : find_hardware(read_settings())) devices.push_back({found.index, found.name, found.gpu});
  return devices;
}

std::unique_ptr<Device> open_device(int index) {
  const Settings settings = read_settings();
  const std::vector<Hardware> all = find_hardware(settings);
  if (index < 0 || index >= static_cast<int>(all.size())) {
    throw Error(concat("there is no opencl:", index, "; the last is ", all.back().id()), "see `detector devices`");
  }
  return open_hardware(all[index], settings);
}

}  // namespace detector::opencl
