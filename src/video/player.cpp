#include "video/player.h"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

#include "io/box_rules.h"

namespace detector::video {
namespace {

PipelineOptions for_pipeline(const PlayerOptions& options) {
  PipelineOptions chosen = options.pipeline;
  for (const SourceRules& source : options.sources) {
    chosen.lanes.push_back({source.track ? io::with_weak_boxes(source.detect) : source.detect, source.stride});
  }
  return chosen;
}

}  // namespace

Workload workload_of(const std::vector<Input>& inputs) {
  Workload workload;
  for (const Input& input : inputs) {
    workload.videos += input.in_turn ? 0 : 1;
    workload.live = workload.live || input.stream;
  }
  workload.videos = std::min(workload.videos + 1, static_cast<int>(inputs.size()));
  return workload;
}

Player::Player(const Model& model, const std::vector<Input>& inputs, PlayerOptions options, io::OutputGuard guard)
    : options_(std::move(options)),
      inputs_(inputs.size()),
      outputs_(options_.outputs, inputs, model.info().names, std::move(guard)),
      pipeline_(model, inputs, for_pipeline(options_)) {}

bool Player::play(const PlayerEvents& events) {
  try {
    play_inputs(events);
  } catch (const Error& error) {
    events.failed(error);
    failed_ = true;
    // A file can be played again, so its results are not left half done. A live source's cannot be had again.
    if (!any_live_) return false;
    salvage_events(events);
  }
  const std::vector<Error> errors = outputs_.finish();
  std::for_each(errors.begin(), errors.end(), events.failed);
  return errors.empty() && !failed_;
}

bool Player::stop() {
  stopped_ = true;
  pipeline_.stop();
  return !pipeline_.left_threads_behind();
}

void Player::play_inputs(const PlayerEvents& events) {
  for (;;) {
    const bool late = options_.time_limit_ms > 0 && started_ && started_->ms() >= options_.time_limit_ms;
    if (!stopped_ && (late || outputs_.dismissed() || events.cancelled())) stop();
    const Event event = pipeline_.next(std::chrono::milliseconds(50));
    if (event.kind == Event::all_ended) return;
    if (event.kind == Event::began) {
      playbacks_.try_emplace(event.input, event.input, pipeline_.feed(event.input), options_.sources.at(event.input));
      events.began(playbacks_.at(event.input));
    }
    if (event.kind == Event::detected) report(playbacks_.at(event.input), *event.frame, event.elapsed_ms, events);
    if (event.kind == Event::ended) end(event.input, event.failure, events);
    for (auto& [input, playback] : playbacks_) {
      // A camera may be down for days, and its last events must not wait for that.
      if (playback.feed.state() == FeedState::reconnecting) playback.counter.settle();
      write_events(playback);
    }
    outputs_.tend(playbacks_);
  }
}

void Player::report(Playback& playback, Frame& frame, double elapsed_ms, const PlayerEvents& events) {
  const Stopwatch watch;
  const std::int64_t index = playback.totals.rate.frames();
  const bool shown = index % (std::int64_t{options_.frame_skip} + 1) == 0;
  if (!started_) started_.emplace();
  if (index == 0) playback.beside_others = inputs_ > 1 && !playback.feed.holds_turn();
  playback.track(frame);
  playback.trails.follow(frame.detections, playback.track_ids, options_.outputs.style);
  outputs_.add(playback, frame, leads(playback), shown);
  any_live_ = any_live_ || frame.live;
  playback.count(frame, elapsed_ms + watch.ms());
  events.played(playback, frame, shown);
  playback.totals.output_ms += watch.ms();
}

void Player::end(std::size_t input, const std::exception_ptr& failure, const PlayerEvents& events) {
  Playback& playback = playbacks_.at(input);
  playback.ended = true;
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const Error& error) {
    events.failed(error);
    failed_ = true;
  }
  playback.counter.finish();
  write_events(playback);
  outputs_.end(playback, !stopped_);
  events.ended(playback, !stopped_);
  if (playback.feed.holds_turn()) playbacks_.erase(input);  // The others stay on /view.
}

void Player::write_events(Playback& playback) {
  for (const CountEvent& event : std::exchange(playback.events, {})) outputs_.add(event, playback.counter.tallies());
}

void Player::salvage_events(const PlayerEvents& events) {
  try {
    for (auto& [input, playback] : playbacks_) {
      playback.counter.finish();
      write_events(playback);
    }
  } catch (const Error& error) {
    events.failed(error);
  }
}

// Whether no source before it is giving frames.
bool Player::leads(const Playback& playback) const {
  return std::none_of(playbacks_.begin(), playbacks_.end(), [&](const auto& entry) {
    return entry.second.source < playback.source && entry.second.feed.state() == FeedState::playing;
  });
}

}  // namespace detector::video
