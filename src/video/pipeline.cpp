#include "video/pipeline.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "engine/overflow.h"

namespace detector::video {
namespace {

SchedulerOptions for_scheduler(const PipelineOptions& options) {
  SchedulerOptions chosen = options.scheduler;
  chosen.queue = std::numeric_limits<std::size_t>::max();  // Each lane has a bound of its own.
  chosen.warm_up = DetectRequest{{}, options.detect, options.tiling};
  return chosen;
}

std::shared_ptr<const PixelAllocator> allocator_of(const Model& model) {
  return std::make_shared<const PixelAllocator>([model](std::size_t bytes) { return model.allocate_pixels(bytes); });
}

}  // namespace

Pipeline::Pipeline(Model model, std::vector<Input> inputs, PipelineOptions options)
    : options_(std::move(options)),
      allocator_(allocator_of(model)),
      scheduler_(std::move(model), for_scheduler(options_)) {
  options_.lanes.resize(inputs.size(), {options_.detect});
  const auto run_goes_on = [this] {
    return std::any_of(feeds_.begin(), feeds_.end(), [](const Feed& feed) { return feed.keeps_run_going(); });
  };
  for (Input& input : inputs) {
    (input.in_turn ? in_turn_ : at_once_).push_back(feeds_.size());
    feeds_.emplace_back(std::move(input), options_.timeouts, options_.log, run_goes_on);
  }
}

Pipeline::~Pipeline() { stop(); }

void Pipeline::stop() {
  {
    const Lock lock(mutex_);
    stopped_ = true;
  }
  for (Feed& feed : feeds_) feed.stop();
  for_readers_.notify_all();
  scheduler_.stop();
  for (Lane& lane : lanes_) {
    if (lane.reader.joinable()) lane.reader.join();
  }
}

bool Pipeline::left_threads_behind() const {
  return std::any_of(feeds_.begin(), feeds_.end(), [](const Feed& feed) { return feed.threads() > 0; });
}

Event Pipeline::next(std::chrono::milliseconds most) {
  const auto deadline = std::chrono::steady_clock::now() + most;
  Lock lock(mutex_);
  if (lent_) lender_->queue.recycle(std::move(lent_));
  do {
    if (Event event = begin_another(); event.kind != Event::nothing) return event;
    if (Event event = collect(lock); event.kind != Event::nothing) return event;
  } while (for_caller_.wait_until(lock, deadline) != std::cv_status::timeout);
  return {};
}

Event Pipeline::begin_another() {
  const bool turn_is_taken =
      std::any_of(lanes_.begin(), lanes_.end(), [&](const Lane& lane) { return feeds_[lane.input].holds_turn(); });
  const bool by_turn = !turn_is_taken && !in_turn_.empty() && (at_once_.empty() || in_turn_[0] < at_once_[0]);
  std::deque<std::size_t>& line = by_turn ? in_turn_ : at_once_;
  if (stopped_ || line.empty()) return {};

  constexpr std::size_t kSlack = 3;  // Enough to ride out one slow frame in a neighbouring stage.
  const SchedulerOptions& used = scheduler_.options();
  const auto workers = static_cast<std::size_t>(used.workers);
  const std::size_t in_flight = workers * static_cast<std::size_t>(options_.tiling ? 1 : used.batch * used.in_flight);
  Lane& lane = lanes_.emplace_back(line.front(), unused_source(), FrameQueue(in_flight + kSlack, workers + 1));
  line.pop_front();
  lane.reader = std::thread([this, &lane] { read(lane); });
  return {Event::began, lane.input, nullptr, 0, nullptr};
}

int Pipeline::unused_source() const {
  int source = 0;
  while (std::any_of(lanes_.begin(), lanes_.end(), [&](const Lane& lane) { return lane.source == source; })) ++source;
  return source;
}

// Returns false if the job's failure is more than its own frame's.
bool Pipeline::leave_out(Lane& lane, const Job& job) {
  try {
    std::rethrow_exception(job.failure);
  } catch (const ImageError& error) {
    if (lane.frames_left_out++ > 0) return true;
    lane.first_left_out = concat("frame ", job.frame.number, ": ", error.what());
    // The failure at the end may be days away.
    if (job.frame.live)
      warn(options_.log, {feeds_[lane.input].input().label}, "no result for " + lane.first_left_out, "");
    return true;
  } catch (...) {
    return false;
  }
}

std::exception_ptr Pipeline::failure_of(const Lane& lane) const {
  if (lane.failure || lane.frames_left_out == 0) return lane.failure;
  return std::make_exception_ptr(
      Error({feeds_[lane.input].input().label},
            concat(lane.frames_left_out, " of its frames had no result, first ", lane.first_left_out), ""));
}

Event Pipeline::collect(Lock& lock) {
  for (auto lane = lanes_.begin(); lane != lanes_.end(); ++lane) {
    while (!stopped_ && lane->queue.oldest_is_done()) {
      std::unique_ptr<Job> job = lane->queue.pop();
      submit_waiting(*lane);
      if (!lane->queue.live()) for_readers_.notify_all();
      if (job->failure && leave_out(*lane, *job)) {
        lane->queue.recycle(std::move(job));
        continue;
      }
      if (job->failure && !std::exchange(lane->abandoned, true)) {
        lane->failure = job->failure;
        feeds_[lane->input].stop();
      }
      if (lane->abandoned) continue;
      lent_ = std::move(job);
      lender_ = &*lane;
      lanes_.splice(lanes_.end(), lanes_, lane);
      return {Event::detected, lender_->input, &lent_->frame, lender_->clock.value_or(Stopwatch()).ms(), nullptr};
    }
    if (!stopped_ && !(lane->drained && lane->queue.empty())) continue;
    Event event{Event::ended, lane->input, nullptr, 0, failure_of(*lane)};
    std::thread reader = std::move(lane->reader);
    lanes_.erase(lane);
    lock.unlock();
    if (reader.joinable()) reader.join();
    return event;
  }
  return {lanes_.empty() ? Event::all_ended : Event::nothing, 0, nullptr, 0, nullptr};
}

void Pipeline::read(Lane& lane) {
  Feed& feed = feeds_[lane.input];
  std::exception_ptr failure;
  try {
    // The feed swaps each buffer with its source's, so all but the source's first one get the allocator here.
    const auto read_next = [&](Frame& frame) {
      frame.image.allocate_with(allocator_);
      return feed.read(frame);
    };
    for (Frame frame; read_next(frame);) {
      if ((frame.number - 1) % options_.lanes[lane.input].stride != 0) continue;
      Lock lock(mutex_);
      for_readers_.wait(lock, [&] { return stopped_ || lane.queue.has_room(); });
      if (stopped_) break;
      if (!lane.clock) lane.clock.emplace();
      lane.queue.put(frame);
      submit_waiting(lane);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  feed.close();
  const Lock lock(mutex_);
  if (!lane.failure) lane.failure = failure;
  lane.drained = true;
  for_caller_.notify_one();
}

// The caller holds the lock. A live frame overtakes one that no worker has taken yet.
void Pipeline::submit_waiting(Lane& lane) {
  Job* job = lane.queue.unsubmitted();
  if (job == nullptr) return;
  const DetectRequest request{job->frame.image.view(), options_.lanes[lane.input].detect, options_.tiling, lane.source,
                              lane.queue.live()};
  const auto done = [this, job](DetectResult result) {
    job->frame.detections = std::move(result.detections);
    job->frame.times = result.times;
    job->failure = std::move(result.failure);
    const Lock lock(mutex_);
    job->done = true;
    for_caller_.notify_one();
  };
  if (request.live && scheduler_.replace(request, done)) {
    lane.queue.mark_replacing();
  } else if (lane.queue.may_submit() && scheduler_.submit(request, done)) {
    lane.queue.mark_submitted();
  }
}

}  // namespace detector::video
