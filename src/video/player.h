// Plays videos and live sources through a model, into the outputs.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/sizing.h"
#include "video/outputs.h"
#include "video/pipeline.h"
#include "video/playback.h"

namespace detector::video {

struct PlayerOptions {
  PipelineOptions pipeline;          ///< The player sets `lanes`.
  std::vector<SourceRules> sources;  ///< One for each input.
  OutputOptions outputs;
  int frame_skip = 0;        ///< Frames between two that a window shows.
  double time_limit_ms = 0;  ///< From the first frame; 0 is none.
};

/// Called on the thread that plays. All must be set.
struct PlayerEvents {
  std::function<bool()> cancelled;
  std::function<void(const Playback&)> began;
  /// Once the frame has gone to the outputs. `shown`: it is not one of those that a window skips.
  std::function<void(const Playback&, const Frame&, bool shown)> played;
  /// `whole`: the run was not stopped first.
  std::function<void(const Playback&, bool whole)> ended;
  /// Of an input or an output.
  std::function<void(const Error&)> failed;
};

/// For load_for_workers and scheduler_options: the videos that play at one time, and whether any may be live.
Workload workload_of(const std::vector<Input>& inputs);

class Player {
 public:
  /// Returns once the network is warm. `guard` protects the inputs. Throws Error.
  Player(const Model& model, const std::vector<Input>& inputs, PlayerOptions options, io::OutputGuard guard);

  /// Plays to the end and completes the files. An input that fails stops no other; an output that fails ends the run.
  /// Returns false after any failure.
  bool play(const PlayerEvents& events);

  /// Returns false if a thread is still blocked inside a source, whose libraries must then not be torn down.
  bool stop();

  /// By input: those that play, and the live ones that have ended.
  const std::map<std::size_t, Playback>& playbacks() const { return playbacks_; }
  int workers() const { return pipeline_.workers(); }

 private:
  void play_inputs(const PlayerEvents& events);
  void report(Playback& playback, Frame& frame, double elapsed_ms, const PlayerEvents& events);
  void end(std::size_t input, const std::exception_ptr& failure, const PlayerEvents& events);
  void write_events(Playback& playback);
  void salvage_events(const PlayerEvents& events);
  bool leads(const Playback& playback) const;

  const PlayerOptions options_;
  const std::size_t inputs_;
  Outputs outputs_;
  Pipeline pipeline_;
  std::map<std::size_t, Playback> playbacks_;
  std::optional<Stopwatch> started_;  // At the first frame.
  bool any_live_ = false;
  bool stopped_ = false;
  bool failed_ = false;
};

}  // namespace detector::video
