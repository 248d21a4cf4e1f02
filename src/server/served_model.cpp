#include "server/served_model.h"

#include <future>
#include <limits>
#include <memory>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "engine/overflow.h"
#include "server/http/message.h"
#include "vision/tiles.h"

namespace detector::server {
namespace {

SchedulerOptions for_service(SchedulerOptions options, const ModelSetup& setup) {
  options.warm_up = DetectRequest{{}, setup.detect, setup.tiling};
  return options;
}

DetectResult wait_for(Scheduler& scheduler, DetectRequest request) {
  const auto promise = std::make_shared<std::promise<DetectResult>>();
  std::future<DetectResult> result = promise->get_future();
  const auto done = [promise](DetectResult found) { promise->set_value(std::move(found)); };
  if (!scheduler.submit(std::move(request), done)) throw Error("detection has stopped", "");
  return result.get();
}

}  // namespace

Workload service_workload(int workers, int threads, bool tiled) {
  return {workers, threads, tiled, std::numeric_limits<std::size_t>::max()};
}

ServedModel::ServedModel(ModelSetup setup)
    : setup_(std::move(setup)), crowd_(setup_.model, for_service(scheduler_options(info(), setup_.workload), setup_)) {
  if (info().device.id != "cpu" || setup_.workload.workers > 0 || crowd_.options().workers == 1) return;
  ModelOptions options = setup_.options;
  options.device = "cpu";
  options.precision = info().precision;
  options.log = nullptr;  // All has been said once.
  try {
    lone_.emplace(Model(setup_.files, options), for_service({}, setup_));
  } catch (const Error& error) {
    warn(setup_.options.log, {}, std::string("a lone request will not get all threads: ") + error.what(), "");
  }
}

std::size_t ServedModel::turns() const {
  const SchedulerOptions& used = crowd_.options();
  const int running = used.workers * (setup_.tiling ? 1 : used.batch * used.in_flight);
  return static_cast<std::size_t>(running) + static_cast<std::size_t>(decoder_threads(info(), setup_.workload));
}

// A long, thin picture has few pixels, and could hold a worker for minutes.
void ServedModel::check_tiles(const ImageView& image) const try {
  constexpr std::size_t kMostTiles = 1024;
  const std::size_t tiles = plan_tiles(image.width, image.height, info().input, *setup_.tiling).size();
  if (tiles <= kMostTiles) return;
  throw Error(concat("the picture needs ", tiles, " tiles, more than the limit of ", kMostTiles),
              "shrink it, or raise -tile_size");
} catch (const Error& error) {
  throw Refusal(413, error.what(), "");
}

DetectResult ServedModel::detect(const ImageView& image, const DetectOptions& options, std::size_t load) {
  if (setup_.tiling) check_tiles(image);
  static std::mutex all_cores;  // The threads of two teams would spin while they wait for each other's cores.
  // Waiting for all cores pays if N of them are at least the square root of N times as fast as one.
  const bool lone = lone_ && load * load <= static_cast<std::size_t>(crowd_.options().workers);
  std::unique_lock<std::mutex> lock(all_cores, std::defer_lock);
  if (lone) lock.lock();
  DetectResult result = wait_for(lone ? *lone_ : crowd_, {image, options, setup_.tiling});
  note_failure(result);
  return result;
}

void ServedModel::note_failure(const DetectResult& result) try {
  if (result.failure) std::rethrow_exception(result.failure);
  failures_ = 0;
} catch (const ImageError&) {
  failures_ = 0;
} catch (const std::exception& error) {
  if (failures_++ == 0) warn(setup_.options.log, {setup_.name}, error.what(), "");
}

bool ServedModel::is_failing() const {
  constexpr int kInARow = 3;
  return failures_ >= kInARow;
}

}  // namespace detector::server
