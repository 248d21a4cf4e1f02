#include "video/feed.h"

#include <chrono>
#include <exception>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "io/passwords.h"
#include "io/source_name.h"
#include "io/wall_clock.h"

namespace detector::video {
namespace {

constexpr std::chrono::milliseconds kGlance{50};  // How often a wait looks whether it should stop.
constexpr long kMostBlockedThreads = 4;           // So that a week's outage piles up none.

}  // namespace

Input named_input(const std::string& name, const Timeouts& timeouts, const LogSink& log, bool sound) {
  const bool stream = io::names_a_stream(name);
  SourceOptions options{log};
  options.sound = sound;
  if (stream) {
    constexpr double kLaterMs = 250;  // The feed notices first, and the blocked thread is still soon free.
    options.read_timeout_ms = static_cast<int>(timeouts.stall_ms + kLaterMs);
    options.open_timeout_ms = static_cast<int>(timeouts.stall_ms + timeouts.opening_ms + kLaterMs);
  }
  return {io::without_password(name),
          [name, options] { return video_source(name, options); },
          stream,
          !io::has_an_end(name),
          io::looks_recorded(name),
          nullptr,
          stream ? "" : name};
}

Input camera_input(int index) {
  SourceOptions options;
  options.label = concat("camera ", index);
  return {options.label, [index, options] { return video_source(camera_device(index), options); }, true, true, false};
}

std::string camera_device(int index) { return concat("/dev/video", index); }

Feed::Feed(Input input, const Timeouts& timeouts, LogSink log, std::function<bool()> run_goes_on)
    : input_(std::move(input)),
      timeouts_(timeouts),
      log_(std::move(log)),
      run_goes_on_(std::move(run_goes_on)),
      state_(input_.in_turn ? FeedState::waiting : FeedState::connecting),
      reconnection_(timeouts, input_.endless) {
  if (!input_.opened || !input_.opened->connection) return;
  token_ = std::move(input_.opened->token);
  connection_ = std::move(input_.opened->connection);
}

bool Feed::read(Frame& frame) {
  if (state_ == FeedState::waiting) state_ = FeedState::connecting;
  std::exception_ptr failure;
  while (!stopped_) {
    bool ran_out = false;
    try {
      const bool arrived = await(frame);
      take_sound();
      if (arrived) return true;
      if (stopped_) break;
      if (!may_reconnect()) return false;
      ran_out = true;
      throw Error({input_.label}, "the stream has ended", kCheckSource);
    } catch (const Error& error) {
      take_sound();
      if (stopped_) break;
      state_ = FeedState::reconnecting;
      if (!may_reconnect()) throw;
      if (reconnection_.tries() == 0 && log_) log_(Severity::warning, concat(error.what(), "; trying again"));
      failure = std::current_exception();
    }
    connection_.reset();
    offset_ms_.reset();
    pause(reconnection_.retry(ran_out));
  }
  if (failure && number_ == 0) std::rethrow_exception(failure);
  return false;
}

void Feed::close() {
  state_ = FeedState::ended;
  connection_.reset();
}

bool Feed::keeps_run_going() const {
  const FeedState state = state_;
  return input_.endless && state != FeedState::ended && (live_ || state == FeedState::connecting);
}

bool Feed::await(Frame& frame) {
  if (!connection_) connection_ = std::make_unique<Connection>(input_.make_source(), token_);
  const double limit_ms = timeouts_.stall_ms + (state_ == FeedState::playing ? 0 : timeouts_.opening_ms);
  for (const Stopwatch silence; !stopped_;) {
    const Connection::Arrival arrival = connection_->take(frame.image, kGlance);
    if (arrival.kind == Connection::Arrival::end) return false;
    if (arrival.kind == Connection::Arrival::frame) {
      if (reconnection_.starts_over(arrival.fingerprint)) {
        inform(log_, input_.label + ": it starts over, so it is a recording and has ended");
        replayed_ = true;
        return false;
      }
      stamp(frame, arrival);
      return true;
    }
    if (input_.stream && silence.ms() > limit_ms) {
      throw Error({input_.label}, concat("no frame has come for ", fixed(limit_ms / 1000, 1), " s"),
                  concat(kCheckSource, ", or raise -stall_sec"));
    }
  }
  return false;
}

void Feed::stamp(Frame& frame, const Connection::Arrival& arrival) {
  if (number_ == 0) {
    clock_ = Stopwatch();
    live_ = arrival.live;
  }
  const double now_ms = number_ == 0 ? 0 : clock_.ms();
  const bool first = state_ != FeedState::playing;
  if (first && number_ > 0) {
    const double outage_s = (now_ms - last_arrival_ms_) / 1000;
    tick_ += static_cast<std::int64_t>(outage_s * (arrival.fps > 0 ? arrival.fps : kUsualFps));
    ++reconnections_;
  }
  if (reconnection_.on_frame(now_ms, arrival.live, arrival.fingerprint))
    inform(log_, input_.label + ": frames are coming");
  state_ = FeedState::playing;

  frame.time_ms = last_time_ms_ = time_of(arrival, now_ms, first);
  last_arrival_ms_ = now_ms;
  frame.number = ++number_;
  frame.tick = ++tick_;
  frame.fps = arrival.fps;
  frame.pixel_aspect = arrival.tags.pixel_aspect;
  frame.live = live_;
  frame.unix_ms = live_ ? std::optional(io::unix_ms_now()) : std::nullopt;
  frame.read_ms = first ? 0 : arrival.read_ms;  // Starting the decoder is part of the warm-up.
}

// A live source's own timestamps are free of the network's jitter, and keep its sound in step. Our clock bridges its
// outages, and the leaps of its own clock.
double Feed::time_of(const Connection::Arrival& arrival, double now_ms, bool first) {
  const std::optional<double>& own_ms = arrival.tags.time_ms;
  if (!live_ && !own_ms) return arrival.fps > 0 ? static_cast<double>(number_) * 1000 / arrival.fps : 0;
  const double by_clock_ms = last_time_ms_ + (now_ms - last_arrival_ms_);
  if (!own_ms) return by_clock_ms;
  constexpr double kLeapMs = 5000;
  if (first || !offset_ms_ || (live_ && *own_ms + *offset_ms_ > by_clock_ms + kLeapMs))
    offset_ms_ = by_clock_ms - *own_ms;
  return *own_ms + *offset_ms_;
}

void Feed::take_sound() {
  if (connection_ && offset_ms_) connection_->take_sound(sound_, *offset_ms_);
}

bool Feed::may_reconnect() const { return !replayed_ && reconnection_.may_retry(!input_.in_turn && run_goes_on_()); }

void Feed::pause(double ms) {
  const Stopwatch watch;
  while (!stopped_ && (watch.ms() < ms || threads() >= kMostBlockedThreads)) std::this_thread::sleep_for(kGlance / 5);
}

}  // namespace detector::video
