#include "cli/pictures/picture_pool.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

namespace detector::cli {
namespace {

template <class Item>
Item pop(std::deque<Item>& queue) {
  Item item = std::move(queue.front());
  queue.pop_front();
  return item;
}

}  // namespace

PicturePool::PicturePool(const Model& model, DetectOptions options, std::optional<TileOptions> tiling, const Crew& crew)
    : model_(model), options_(std::move(options)), tiling_(tiling), memory_(available_memory()) {
  open_contexts(crew);
  in_flight_ = tiling_ ? 1 : crew.in_flight;
  window_ = contexts_.size() * (tiling_ ? 1 : batch_) * (in_flight_ + 1) + crew.helpers;
  try {
    for (Context& context : contexts_) threads_.emplace_back([this, &context] { work(context); });
    for (int i = 0; i < crew.helpers; ++i) threads_.emplace_back([this] { help(); });
  } catch (const std::system_error& error) {
    stop();
    throw Error(concat("cannot start the threads of ", crew.workers, " workers: ", error.what()),
                "give fewer -workers");
  }
}

PicturePool::~PicturePool() { stop(); }

// What the user did not ask for gives way when memory is short.
void PicturePool::open_contexts(const Crew& crew) {
  for (batch_ = crew.batch; static_cast<int>(contexts_.size()) < crew.workers;) {
    try {
      contexts_.emplace_back(model_, batch_);
    } catch (const Error&) {
      if (batch_ > 1) {
        batch_ = 1;
        contexts_.clear();
        continue;
      }
      if (contexts_.empty() || crew.asked_for) throw;
      return;
    }
  }
}

void PicturePool::stop() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  helpers_.notify_all();
  workers_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void PicturePool::add(std::unique_ptr<PictureJob> job) {
  slots_.push_back({std::move(job)});
  const Lock lock(mutex_);
  to_decode_.push_back(&slots_.back());
  helpers_.notify_one();
}

std::unique_ptr<PictureJob> PicturePool::take() {
  Lock lock(mutex_);
  taker_.wait(lock, [&] { return slots_.front().done; });
  --held_;
  if (may_decode()) helpers_.notify_one();
  Slot slot = pop(slots_);
  if (slot.surprise) std::rethrow_exception(slot.surprise);
  return std::move(slot.job);
}

// Pictures take at most half of the memory, counting the copy that decoding or drawing makes of each.
bool PicturePool::may_decode() const {
  const std::size_t room = held_ < window_ ? memory_ / 4 : kSmallBytes;
  return !to_decode_.empty() && (held_ == 0 || (picture_bytes_ > 0 && (held_ + 1) * picture_bytes_ <= room));
}

void PicturePool::finish(Slot& slot) {
  slot.done = true;
  taker_.notify_one();
}

void PicturePool::help() {
  Lock lock(mutex_);
  while (true) {
    helpers_.wait(lock, [&] { return stopping_ || !to_follow_up_.empty() || may_decode(); });
    if (stopping_) return;
    const bool decode = to_follow_up_.empty();
    Slot& slot = *pop(decode ? to_decode_ : to_follow_up_);
    PictureJob& job = *slot.job;
    held_ += decode ? 1 : 0;
    if (may_decode()) helpers_.notify_one();
    lock.unlock();
    try {
      if (decode) job.picture = load_image(job.path, model_.info().input.c);
      if (!decode) job.after_detection();
    } catch (const Error& error) {
      job.failure = error;
    } catch (...) {
      slot.surprise = std::current_exception();
    }
    lock.lock();
    if (!decode || job.failure || slot.surprise) {
      finish(slot);
      continue;
    }
    picture_bytes_ = std::max(job.picture.pixels.size(), picture_bytes_ - picture_bytes_ / 32);
    to_detect_.push_back(&slot);
    workers_.notify_one();
  }
}

// What is decoded by now: waiting for a full batch would leave the device idle.
PicturePool::Batch PicturePool::next_batch(bool wait) {
  Lock lock(mutex_);
  if (wait) workers_.wait(lock, [&] { return stopping_ || !to_detect_.empty(); });
  const std::size_t most = stopping_ ? 0 : tiling_ ? 1 : batch_;
  Batch batch;
  while (batch.size() < most && !to_detect_.empty()) {
    if (!batch.empty() && (batch.front()->alone || to_detect_.front()->alone)) break;
    batch.push_back(pop(to_detect_));
  }
  return batch;
}

template <class Action>
void PicturePool::attempt(const Batch& batch, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    const Lock lock(mutex_);
    for (Slot* slot : batch) {
      if (batch.size() > 1) {  // One picture must not fail the others.
        slot->alone = true;
        to_detect_.push_front(slot);
      } else {
        slot->job->failure = Error({slot->job->path}, error.what(), "");
        finish(*slot);
      }
    }
  } catch (...) {
    const Lock lock(mutex_);
    for (Slot* slot : batch) {
      slot->surprise = std::current_exception();
      finish(*slot);
    }
  }
}

void PicturePool::deliver(const Batch& batch, BatchResult result) {
  const Lock lock(mutex_);
  for (std::size_t i = 0; i < batch.size(); ++i) {
    batch[i]->job->detections = std::move(result.images[i]);
    batch[i]->job->network_ms = result.times.network_ms / static_cast<double>(batch.size());
    if (!batch[i]->job->has_follow_up) {
      finish(*batch[i]);
      continue;
    }
    to_follow_up_.push_back(batch[i]);
    helpers_.notify_one();
  }
}

void PicturePool::work(Context& context) {
  std::deque<Batch> submitted;
  while (true) {
    const Batch batch = submitted.size() < in_flight_ ? next_batch(submitted.empty()) : Batch();
    if (batch.empty()) {
      if (submitted.empty()) return;
      const Batch oldest = pop(submitted);
      attempt(oldest, [&] { deliver(oldest, context.wait()); });
      continue;
    }
    attempt(batch, [&] {
      std::vector<ImageView> views;
      for (const Slot* slot : batch) views.push_back(slot->job->picture.view());
      if (tiling_) return deliver(batch, detect_tiled(model_, context, batch_, views.front(), options_, *tiling_));
      context.submit(views, options_);
      submitted.push_back(batch);
    });
  }
}

}  // namespace detector::cli
