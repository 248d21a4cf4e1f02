// When OpenCL has to be asked for its devices.
#include "engine/gpu_finder.h"

#include "base/environment.h"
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

}  // namespace
}  // namespace detector::test
