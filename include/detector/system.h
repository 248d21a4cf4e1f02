// What this build of the library can do, and on which hardware.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "detector/model.h"
#include "detector/types.h"

namespace detector {

struct BuildInfo {
  std::string version;
  bool gpu = false;
  bool cudnn = false;
  bool cudnn_half = false;
  bool opencv = false;
  bool openmp = false;
  bool opencl = false;
  std::string gpu_architectures;  ///< "sm_70 sm_72 compute_72"
  std::string cpu_isa;            ///< The instruction set that this CPU will use.
};

BuildInfo build_info();

/// The CPU first. A back end that was compiled in but finds no hardware gives one entry that is not `usable`.
std::vector<DeviceInfo> list_devices();

struct SelfTestCase {
  std::string name;
  Precision precision = Precision::fp32;
  double error = 0;  ///< RMS difference from the reference, over the spread of its result.
  double limit = 0;
  std::string failure;  ///< Empty if the case passed.
};

/// Checks every operation against the reference on the device that `options` names, and tells `report` of each case.
/// Precision::automatic checks each precision that the device has. Returns whether all passed.
DETECTOR_ABI bool self_test(const ModelOptions& options, const std::function<void(const SelfTestCase&)>& report);

}  // namespace detector
