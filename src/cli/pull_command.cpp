// detector pull.
#include <cstdint>

#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "engine/catalog.h"

namespace detector::cli {
namespace {

class DownloadMeter {
 public:
  void operator()(std::uint64_t done, std::uint64_t total) {
    constexpr double kRefreshMs = 200;
    const auto bytes = static_cast<double>(done);
    if (start_ < 0 || bytes < start_) {  // Bytes of an earlier run do not count towards the speed.
      start_ = bytes;
      clock_ = Stopwatch();
      shown_ms_ = 0;
    }
    const double ms = clock_.ms();
    if (ms - shown_ms_ < kRefreshMs) return;
    shown_ms_ = ms;
    const std::string share =
        total > 0 ? concat(" of ", describe_bytes(static_cast<double>(total)), " (", done * 100 / total, "%)") : "";
    show_progress(concat(describe_bytes(bytes), share, ", ", describe_bytes((bytes - start_) * 1000 / ms), "/s"));
  }

 private:
  Stopwatch clock_;
  double start_ = -1;
  double shown_ms_ = 0;
};

}  // namespace

int run_pull(const Arguments& arguments) {
  int status = kExitDone;
  for (const std::string& name : arguments.inputs) {
    try {
      print(printable(pull_model(name, DownloadMeter(), arguments.model.log)) + "\n");
    } catch (const Error& error) {
      report_error(error);
      status = kExitFailed;
    }
  }
  return status;
}

}  // namespace detector::cli
