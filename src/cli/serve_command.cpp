// `detector serve`: detection over HTTP.
#include <malloc.h>
#include <sys/resource.h>

#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/setup.h"
#include "server/service.h"

namespace detector::cli {
namespace {

// The usual soft limit of 1024 is for programs that call select, and each client takes a descriptor.
void allow_all_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// glibc would raise this limit to the largest body so far, and then keep that much for each thread's heap.
void return_large_blocks() {
#ifdef M_MMAP_THRESHOLD
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
}

server::ModelSetup set_up(Arguments arguments, const ServedFiles& served) {
  arguments.files = served.files;
  const Workload workload = server::service_workload(arguments.workers, arguments.model.threads, arguments.tile);
  const Model model = load_detector(arguments, workload, {});
  const ModelInfo& info = model.info();
  inform(arguments.model.log, concat("Model ", served.name, ": ", info.classes, " classes at ", info.input.w, "x",
                                     info.input.h, ", on ", info.device.id, " in ", precision_name(info.precision)));
  try {
    return {served.name,
            model,
            workload,
            served.files,
            arguments.model,
            detect_options(arguments, info),
            tile_options(arguments)};
  } catch (const UsageError& error) {
    if (arguments.served.size() == 1) throw;
    throw UsageError(concat(served.name, ": ", error.what()),
                     "flags apply to every model, and a request may name its own classes");
  }
}

}  // namespace

int run_serve(const Arguments& arguments) {
  allow_all_descriptors();
  return_large_blocks();
  const server::HttpOptions http = server::http_options(arguments.ports, arguments.model.log);
  std::vector<server::ModelSetup> models;
  models.reserve(arguments.served.size());
  for (const ServedFiles& served : arguments.served) models.push_back(set_up(arguments, served));
  defer_interrupts();
  const server::Service service(std::move(models), arguments.ports, http);
  // Even with -quiet, if the URL cannot be known otherwise.
  const LogSink log = arguments.ports.port == 0 ? stderr_log() : arguments.model.log;
  inform(log, concat("Serving at ", service.server().url(), "/"));
  while (!interrupted()) std::this_thread::sleep_for(std::chrono::milliseconds(50));
  inform(arguments.model.log, "Stopping once the accepted requests are answered");
  return kExitDone;
}

}  // namespace detector::cli
