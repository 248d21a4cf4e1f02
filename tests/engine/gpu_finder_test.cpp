// When OpenCL has to be asked for its devices.
#include "engine/gpu_finder.h"

#include "base/environment.h"
#include "base/nvidia_card.h"
#include "detector/system.h"
#include "engine/fakes.h"

namespace detector::test {
namespace {

using FindingGpus = FakeMachine;

TEST_F(FindingGpus, AsksOnlyWhereThereIsAGpuNodeAndAgainOnlyAfterAChange) {
  if (!build_info().opencl) GTEST_SKIP() << "this build has no OpenCL";
  for (const char* variable : {"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH"}) {
    if (!environment(variable).empty()) GTEST_SKIP() << variable << " is set";
  }
  const TempFolder root;
  const auto must_ask = [&root] {
    const OpenclFinder finder(root.path());
    if (finder.remembered()) return false;
    finder.open(nullptr);
    EXPECT_TRUE(finder.remembered());
    return true;
  };
  root.write("etc/OpenCL/vendors/cpu.icd", root.write("lib/driver.so", "1") + "\n");
  root.write("dev/dri/card0", "");
  EXPECT_FALSE(must_ask());
  for (const char* changed :
       {"dev/dri/renderD128", "dev/nvidia0", "etc/OpenCL/vendors/gpu.icd", "etc/ld.so.cache", "lib/driver.so"}) {
    root.write(changed, "new");
    EXPECT_TRUE(must_ask()) << changed;
    EXPECT_FALSE(must_ask()) << changed;
  }
  let_hours_pass(25);
  EXPECT_TRUE(must_ask());
}

TEST(NvidiaCard, IsFoundWithoutADriver) {
  const auto with_pci = [](const char* vendor, const char* kind) {
    const TempFolder root;
    root.write("sys/bus/pci/devices/0000:01:00.0/vendor", vendor);
    root.write("sys/bus/pci/devices/0000:01:00.0/class", kind);
    return has_nvidia_card(root.path());
  };
  EXPECT_TRUE(with_pci("0x10de\n", "0x030000\n"));
  EXPECT_TRUE(with_pci("0x10de\n", "0x030200\n")) << "a server's card, without a display";
  EXPECT_FALSE(with_pci("0x10de\n", "0x060400\n")) << "a bridge";
  EXPECT_FALSE(with_pci("0x8086\n", "0x030000\n")) << "Intel's GPU";
  for (const char* sign : {"etc/nv_tegra_release", "dev/nvidiactl", "usr/lib/wsl/lib/libcuda.so.1"}) {
    const TempFolder root;
    EXPECT_FALSE(has_nvidia_card(root.path()));
    root.write(sign, "");
    EXPECT_TRUE(has_nvidia_card(root.path())) << sign;
  }
}

}  // namespace
}  // namespace detector::test
