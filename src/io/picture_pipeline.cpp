#include "io/picture_pipeline.h"

#include <limits>
#include <system_error>
#include <utility>

#include "base/memory.h"
#include "base/text.h"

namespace detector::io {
namespace {

constexpr std::size_t kSmallBytes = std::size_t{4} << 20;
// Asking the system for its free memory takes longer than a small picture does.
constexpr std::size_t kTooFewBytesToAsk = std::size_t{32} << 20;
// For what threads allocate as they get going.
constexpr std::size_t kReservedBytes = std::size_t{128} << 20;

// The pipeline's own window bounds the queue.
SchedulerOptions with_unbounded_queue(SchedulerOptions options) {
  options.queue = std::numeric_limits<std::size_t>::max();
  return options;
}

// The pictures in flight, a batch that waits for each worker, and one picture for each decoder.
std::size_t window_for(const SchedulerOptions& scheduler, const PicturePipelineOptions& options) {
  const int each = options.tiling ? 2 : scheduler.batch * (scheduler.in_flight + 1);
  return static_cast<std::size_t>(scheduler.workers) * each + options.decoders;
}

}  // namespace

PicturePipelineOptions pipeline_options(const ModelInfo& model, DetectOptions detect, std::optional<TileOptions> tiling,
                                        const Workload& workload) {
  return {std::move(detect), tiling, scheduler_options(model, workload), decoder_threads(model, workload)};
}

PicturePipeline::PicturePipeline(const Model& model, PicturePipelineOptions options)
    : options_(std::move(options)),
      channels_(model.info().input.c),
      scheduler_(model, with_unbounded_queue(options_.scheduler)),
      window_(window_for(scheduler_.options(), options_)) {
  try {
    for (int i = 0; i < options_.decoders; ++i) decoders_.emplace_back([this] { serve(); });
  } catch (const std::system_error& error) {
    stop();
    throw Error(concat("cannot start the threads of ", options_.decoders, " decoders: ", error.what()),
                "ask for fewer workers");
  }
}

PicturePipeline::~PicturePipeline() { stop(); }

void PicturePipeline::stop() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  has_task_.notify_all();
  for (std::thread& decoder : decoders_) decoder.join();
  scheduler_.stop();
}

void PicturePipeline::add(std::string path, Postprocess postprocess) {
  Job& job = jobs_.emplace_back();
  job.picture.path = std::move(path);
  job.postprocess = std::move(postprocess);
  {
    const Lock lock(mutex_);
    to_estimate_.push_back(&job);
  }
  has_task_.notify_one();
  start_jobs();
}

Picture PicturePipeline::take() {
  for (bool done = false; !done;) {
    const bool lacks_estimate = !start_jobs();
    Lock lock(mutex_);
    has_result_.wait(lock, [&] { return jobs_.front().done || (lacks_estimate && jobs_[started_].estimated); });
    done = jobs_.front().done;
  }
  Job job = std::move(jobs_.front());
  jobs_.pop_front();
  --started_;
  started_bytes_ -= job.picture.memory.peak;
  if (job.unexpected) std::rethrow_exception(job.unexpected);
  return std::move(job.picture);
}

// One spare is enough, since each picture that is taken makes room for one more.
void PicturePipeline::recycle(Image image) {
  if (image.pixels.capacity() > spare_.pixels.capacity()) spare_ = std::move(image);
}

// In order, so that the picture that `take` waits for is never kept from its memory by later ones. Returns false if
// the next job waits for its estimate.
bool PicturePipeline::start_jobs() {
  for (; started_ < jobs_.size(); ++started_) {
    Job& job = jobs_[started_];
    if (const Lock lock(mutex_); !job.estimated) return false;
    const ImageMemory& memory = job.picture.memory;
    const std::size_t spare = spare_.pixels.capacity();
    const bool fits = spare >= memory.pixels && spare / 2 <= memory.pixels;
    // Growing the spare would copy it. One that is too large waits for a large picture, unless this one is large too.
    if (!fits && (spare < memory.pixels || memory.peak > kTooFewBytesToAsk)) spare_ = Image();
    if (started_ > 0 && !has_room_for(memory)) break;
    if (fits) job.picture.image = std::exchange(spare_, Image());
    started_bytes_ += memory.peak;
    const Lock lock(mutex_);
    promised_bytes_ += memory.peak;
    tasks_.push_back(&job);
    has_task_.notify_one();
  }
  return true;
}

// The pictures under way leave as much memory free as they take, for the copies that drawing and encoding make.
bool PicturePipeline::has_room_for(const ImageMemory& memory) {
  const std::size_t held = started_bytes_ + memory.peak;
  if (started_ >= window_) return held <= kSmallBytes;
  if (held <= kTooFewBytesToAsk) return true;
  Lock lock(mutex_);
  const std::size_t promised = promised_bytes_ + memory.peak;
  lock.unlock();
  return promised + held + kReservedBytes <= available_memory() + spare_.pixels.capacity();
}

void PicturePipeline::serve() {
  while (true) {
    Lock lock(mutex_);
    has_task_.wait(lock, [&] { return stopping_ || !tasks_.empty() || !to_estimate_.empty(); });
    if (stopping_) return;
    if (tasks_.empty()) {
      estimate_next(lock);
      continue;
    }
    Job& job = *tasks_.front();
    tasks_.pop_front();
    lock.unlock();
    try {
      if (!job.picture.decoded) {
        decode(job);
        continue;
      }
      job.postprocess(job.picture);
    } catch (const Error& error) {
      job.picture.failure = error;
    } catch (...) {
      job.unexpected = std::current_exception();
    }
    finish(job);
  }
}

void PicturePipeline::estimate_next(Lock& lock) {
  Job& job = *to_estimate_.front();
  to_estimate_.pop_front();
  lock.unlock();
  job.picture.memory = estimate_image_memory(job.picture.path, channels_);
  lock.lock();
  job.estimated = true;
  has_result_.notify_one();
}

void PicturePipeline::decode(Job& job) {
  Picture& picture = job.picture;
  load_image_into(picture.path, channels_, picture.image);
  {
    const Lock lock(mutex_);
    promised_bytes_ -= picture.memory.peak;
  }
  picture.decoded = true;
  scheduler_.submit({picture.image.view(), options_.detect, options_.tiling},
                    [this, &job](DetectResult result) { receive(job, std::move(result)); });
}

void PicturePipeline::receive(Job& job, DetectResult result) {
  Picture& picture = job.picture;
  try {
    if (result.failure) std::rethrow_exception(result.failure);
    picture.detections = std::move(result.detections);
    picture.times = result.times;
    if (job.postprocess) {
      const Lock lock(mutex_);
      tasks_.push_front(&job);  // Before the decoding of more, since it frees memory.
      has_task_.notify_one();
      return;
    }
  } catch (const Error& error) {
    picture.failure = Error({picture.path}, error.what(), "");
  } catch (...) {
    job.unexpected = std::current_exception();
  }
  finish(job);
}

void PicturePipeline::finish(Job& job) {
  const Lock lock(mutex_);
  if (!job.picture.decoded) promised_bytes_ -= job.picture.memory.peak;
  job.done = true;
  has_result_.notify_one();
}

}  // namespace detector::io
