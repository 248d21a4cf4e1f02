#include "video/worker.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace detector::video {

Worker::Worker(const Model& model, WorkerOptions options)
    : model_(model), options_(std::move(options)), single_(model, options_.tiling ? options_.batch : 1) {
  if (options_.tiling) check_tile_options(*options_.tiling);
  if (!options_.tiling && options_.batch > 1) batched_.emplace(model, options_.batch);
  warm_up();
}

void Worker::warm_up() {
  const Shape input = model_.info().input;
  const Image grey{input.w, input.h, PixelFormat::bgr, std::vector<std::uint8_t>(input.pixels() * 3, 128)};
  const auto run = [&](Context& context, int frames) {
    for (int pass = 0; pass < Context::kMaxInFlight; ++pass) {  // One for each of the context's slots.
      context.submit(std::vector<ImageView>(frames, grey.view()), options_.detect);
      context.wait();
    }
  };
  run(single_, 1);
  if (batched_) run(*batched_, options_.batch);
}

std::size_t Worker::appetite(std::size_t ready) const {
  const auto batch = static_cast<std::size_t>(options_.batch);
  if (ready == 0 || batches_.size() >= static_cast<std::size_t>(options_.tiling ? 1 : options_.depth)) return 0;
  return batched_ && 2 * ready > batch ? std::min(ready, batch) : 1;
}

void Worker::start(std::vector<Job*> jobs) {
  Batch& batch = batches_.emplace_back(Batch{std::move(jobs), nullptr});
  if (options_.tiling) return;
  try {
    std::vector<ImageView> views;
    views.reserve(batch.jobs.size());
    for (const Job* job : batch.jobs) views.push_back(job->frame.image.view());
    context_for(views.size()).submit(views, options_.detect);
  } catch (...) {
    batch.failure = std::current_exception();
  }
}

std::vector<Job*> Worker::finish() {
  Batch batch = std::move(batches_.front());
  batches_.pop_front();
  const std::vector<Job*>& jobs = batch.jobs;
  try {
    if (batch.failure) std::rethrow_exception(batch.failure);
    BatchResult result = options_.tiling ? detect_tiled(model_, single_, options_.batch, jobs[0]->frame.image.view(),
                                                        options_.detect, *options_.tiling)
                                         : context_for(jobs.size()).wait();
    const StageTimes& all = result.times;
    const auto count = static_cast<double>(jobs.size());
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      jobs[i]->frame.detections = std::move(result.images[i]);
      jobs[i]->frame.times = {all.prepare_ms / count, all.network_ms / count, all.decode_ms / count};
    }
  } catch (...) {
    for (Job* job : jobs) job->failure = std::current_exception();
  }
  return std::move(batch.jobs);
}

}  // namespace detector::video
