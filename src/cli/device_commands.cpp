// detector devices and detector selftest.
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/setup.h"
#include "detector/system.h"

namespace detector::cli {

int run_devices(const Arguments& /*arguments*/) {
  for (const DeviceInfo& device : list_devices()) {
    std::string line = device.usable ? device.name + simulated_note(device) : "not usable";
    if (!device.details.empty()) line += ": " + device.details;
    print(format("%-8s %s\n", device.id.c_str(), printable(line).c_str()));
  }
  return kExitDone;
}

int run_selftest(const Arguments& arguments) {
  int cases = 0;
  int failures = 0;
  const bool passed = self_test(arguments.model, [&](const SelfTestCase& result) {
    const bool failed = !result.failure.empty();
    ++cases;
    failures += failed ? 1 : 0;
    print(format("%-4s  %s  error %.1e  limit %.1e  %s%s%s\n", failed ? "FAIL" : "ok", precision_name(result.precision),
                 result.error, result.limit, result.name.c_str(), failed ? ": " : "", result.failure.c_str()));
  });
  print(format("%d of %d cases passed\n", cases - failures, cases));
  return passed && cases > 0 ? kExitDone : kExitFailed;
}

}  // namespace detector::cli
