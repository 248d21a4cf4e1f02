#include "video/pipeline.h"

#include <algorithm>
#include <utility>

namespace detector::video {

Pipeline::Pipeline(Model model, std::vector<Input> inputs, PipelineOptions options)
    : model_(std::move(model)), options_(std::move(options)) {
  const auto run_goes_on = [this] {
    return std::any_of(feeds_.begin(), feeds_.end(), [](const Feed& feed) { return feed.keeps_run_going(); });
  };
  for (Input& input : inputs) {
    (input.in_turn ? in_turn_ : at_once_).push_back(feeds_.size());
    feeds_.emplace_back(std::move(input), options_.patience, options_.log, run_goes_on);
  }
  try {
    for (int worker = 0; worker < options_.workers; ++worker) workers_.emplace_back([this] { work(); });
    Lock lock(mutex_);
    for_caller_.wait(lock, [&] { return warm_ == options_.workers; });
    if (warm_up_failure_) std::rethrow_exception(warm_up_failure_);
  } catch (...) {
    stop();
    throw;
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
  for_workers_.notify_all();
  for (std::thread& worker : workers_) worker.join();
  workers_.clear();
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
  const auto workers = static_cast<std::size_t>(options_.workers);
  const WorkerOptions& each = options_.worker;
  const std::size_t in_flight = workers * static_cast<std::size_t>(each.tiling ? 1 : each.batch * each.depth);
  Lane& lane = lanes_.emplace_back(line.front(), FrameQueue(in_flight + kSlack, workers + 1));
  line.pop_front();
  serving_.push_back(&lane);
  lane.reader = std::thread([this, &lane] { read(lane); });
  return {Event::began, lane.input, nullptr, 0, nullptr};
}

Event Pipeline::collect(Lock& lock) {
  for (auto lane = lanes_.begin(); lane != lanes_.end(); ++lane) {
    while (!stopped_ && lane->queue.oldest_is_done()) {
      std::unique_ptr<Job> job = lane->queue.pop();
      (lane->queue.live() ? for_workers_ : for_readers_).notify_all();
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
    Event event{Event::ended, lane->input, nullptr, 0, lane->failure};
    std::thread reader = std::move(lane->reader);
    serving_.erase(std::find(serving_.begin(), serving_.end(), &*lane));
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
    for (Frame frame; feed.read(frame);) {
      Lock lock(mutex_);
      for_readers_.wait(lock, [&] { return stopped_ || lane.queue.has_room(); });
      if (stopped_) break;
      if (!lane.clock) lane.clock.emplace();
      lane.queue.put(frame);
      for_workers_.notify_one();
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

// Takes what is ready, a frame from each input in turn, and never waits for a batch to fill.
std::vector<Job*> Pipeline::claim(const Worker& worker) {
  std::size_t ready = 0;
  for (const Lane* lane : serving_) {
    if (lane->queue.live() && !worker.idle()) return {};  // A live frame would grow stale behind the batch in flight.
    ready += lane->queue.claimable();
  }
  std::vector<Job*> jobs;
  for (const std::size_t wanted = stopped_ ? 0 : worker.appetite(ready); jobs.size() < wanted;) {
    const auto first =
        std::find_if(serving_.begin(), serving_.end(), [](const Lane* lane) { return lane->queue.claimable() > 0; });
    jobs.push_back((*first)->queue.claim());
    std::rotate(first, first + 1, serving_.end());
  }
  return jobs;
}

void Pipeline::work() {
  std::optional<Worker> worker;
  std::exception_ptr failure;
  try {
    worker.emplace(model_, options_.worker);
  } catch (...) {
    failure = std::current_exception();
  }
  Lock lock(mutex_);
  if (failure) warm_up_failure_ = failure;
  ++warm_;
  for_caller_.notify_one();
  if (!worker) return;

  // No batch is left in flight, since the device reads its pixels.
  while (!stopped_ || !worker->idle()) {
    std::vector<Job*> jobs = claim(*worker);
    if (!jobs.empty()) {
      lock.unlock();
      worker->start(std::move(jobs));
      lock.lock();
    } else if (!worker->idle()) {
      lock.unlock();
      jobs = worker->finish();
      lock.lock();
      for (Job* job : jobs) job->done = true;
      for_caller_.notify_one();
    } else {
      for_workers_.wait(lock);
    }
  }
}

}  // namespace detector::video
