#include "video/pipeline.h"

#include <chrono>
#include <cstddef>
#include <deque>
#include <utility>

namespace detector::video {
namespace {

/// The frames that a context is working on. None is left behind, since the device reads their pixels.
class InFlight {
 public:
  explicit InFlight(Context& context) : context_(context) {}
  InFlight(const InFlight&) = delete;
  InFlight& operator=(const InFlight&) = delete;

  ~InFlight() {
    while (!frames_.empty()) {
      try {
        wait();
      } catch (const std::exception&) {  // Nobody wants this frame any more.
      }
    }
  }

  std::size_t size() const { return frames_.size(); }

  void submit(Frame* frame, const DetectOptions& options) {
    context_.submit({frame->image.view()}, options);
    frames_.push_back(frame);
  }

  Frame* wait() {
    Frame* frame = frames_.front();
    frames_.pop_front();
    BatchResult result = context_.wait();
    frame->detections = std::move(result.images.front());
    frame->times = result.times;
    return frame;
  }

 private:
  Context& context_;
  std::deque<Frame*> frames_;
};

}  // namespace

Pipeline::Pipeline(std::unique_ptr<Source> source, Context& context, DetectOptions options)
    : source_(std::move(source)), context_(context), options_(std::move(options)) {
  if (!read(frames_.front(), 1)) throw Error("the source has no frames", "");
  frames_.front().read_ms = 0;  // Starting the decoder is part of the warm-up.
  for (std::size_t index = 1; index < frames_.size(); ++index) free_.push(&frames_[index]);

  std::future<void> warm = warm_.get_future();
  inference_ = std::thread([this] { infer(); });
  try {
    warm.get();
    clock_ = Stopwatch();
    decoded_.push(&frames_.front());
    decoder_ = std::thread([this] { decode(); });
  } catch (...) {
    stop();
    throw;
  }
}

Pipeline::~Pipeline() { stop(); }

void Pipeline::stop() {
  for (Channel<Frame>* channel : {&free_, &decoded_, &finished_}) channel->close();
  inference_.join();
  if (decoder_.joinable()) decoder_.join();
}

Frame* Pipeline::next(const std::function<bool()>& cancelled) {
  if (lent_ != nullptr) free_.push(std::exchange(lent_, nullptr));
  do {
    if (cancelled()) return nullptr;
  } while (!finished_.wait_for(std::chrono::milliseconds(50)));
  lent_ = finished_.pop();
  if (lent_ != nullptr) return lent_;
  if (inference_failure_) std::rethrow_exception(inference_failure_);
  if (decode_failure_) std::rethrow_exception(decode_failure_);
  return nullptr;
}

bool Pipeline::read(Frame& frame, std::int64_t number) {
  const Stopwatch watch;
  if (!source_->read(frame.image)) return false;
  frame.read_ms = watch.ms();
  frame.number = number;
  if (number > 1 && source_->live()) frame.time_ms = clock_.ms();
  if (!source_->live() && source_->fps() > 0) frame.time_ms = static_cast<double>(number - 1) * 1000 / source_->fps();
  return true;
}

void Pipeline::decode() {
  try {
    for (std::int64_t number = 2;; ++number) {
      Frame* frame = free_.pop();
      if (frame == nullptr || !read(*frame, number)) break;
      if (Frame* stale = source_->live() ? decoded_.try_pop() : nullptr) free_.push(stale);
      if (!decoded_.push(frame)) break;
    }
  } catch (...) {
    decode_failure_ = std::current_exception();
  }
  decoded_.close();
}

// On the inference thread, because the CPU's worker threads belong to the thread that starts them.
void Pipeline::warm_up() {
  InFlight in_flight(context_);
  while (in_flight.size() < Context::kMaxInFlight) in_flight.submit(&frames_.front(), options_);
  while (in_flight.size() > 0) in_flight.wait();
}

void Pipeline::infer() {
  try {
    warm_up();
  } catch (...) {
    warm_.set_exception(std::current_exception());
    return;
  }
  warm_.set_value();

  // A second frame in flight keeps a GPU busy, but delays a live picture by a frame.
  const std::size_t depth = source_->live() ? 1 : Context::kMaxInFlight;
  try {
    InFlight in_flight(context_);
    for (;;) {
      // A result is never held back to wait for the next frame.
      Frame* frame = in_flight.size() == 0 ? decoded_.pop() : in_flight.size() < depth ? decoded_.try_pop() : nullptr;
      if (frame != nullptr) {
        in_flight.submit(frame, options_);
      } else if (in_flight.size() == 0 || !finished_.push(in_flight.wait())) {
        break;
      }
    }
  } catch (...) {
    inference_failure_ = std::current_exception();
  }
  finished_.close();
}

}  // namespace detector::video
