// The frames of one input, across lost and stalled connections.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/clock.h"
#include "video/connection.h"
#include "video/frame.h"
#include "video/reconnection.h"

namespace detector::video {

/// A source that was opened before its Feed was made.
struct OpenedSource {
  std::shared_ptr<const void> token = std::make_shared<int>();  ///< As for Connection.
  std::unique_ptr<Connection> connection;
};

struct Input {
  std::string label;  ///< For messages and results: its name, or its address without passwords.
  std::function<std::unique_ptr<Source>()> make_source;
  bool stream = false;   ///< It can stall, unlike a file or a pipe, which may take their time.
  bool endless = false;  ///< It is opened again when it is lost, unless it proves to be a recording.
  /// It waits for the earlier inputs of this kind, and holds up the later unless it proves endless.
  bool in_turn = true;
  std::shared_ptr<OpenedSource> opened = {};  ///< The first Feed of this input takes its contents over.
  std::string path = {};                      ///< Its address, unless it is a stream.
  std::string suffix = {};  ///< If it has one, it has files of its own in every run, whose names end in it.
  int number = 0;           ///< Its `source` in results, if that is not its place among the inputs.
};

/// What a name on the command line stands for. With `sound`, somebody must take that from the feed, or it piles up.
Input named_input(const std::string& name, const Timeouts& timeouts, const LogSink& log, bool sound = false);
Input camera_input(int index);
std::string camera_device(int index);

enum class FeedState { waiting, connecting, playing, reconnecting, ended };

/// `read` and `close` belong to one thread; any thread may call the rest.
class Feed {
 public:
  /// A source that has never given a frame is more likely mistyped than down. So without a limit on reconnects, it is
  /// tried again only while `run_goes_on`.
  Feed(Input input, const Timeouts& timeouts, LogSink log, std::function<bool()> run_goes_on);

  /// Swaps the next picture into `frame`. Returns false at the end, and soon after `stop`. Throws if the input fails.
  bool read(Frame& frame);
  void close();
  void stop() { stopped_ = true; }

  const Input& input() const { return input_; }
  /// On the clock of the frames. It is complete up to the latest frame, and wholly once `read` has given the end.
  SoundQueue& sound() const { return sound_; }
  FeedState state() const { return state_; }
  std::int64_t reconnections() const { return reconnections_; }

  bool holds_turn() const { return input_.in_turn && !(input_.endless && live_); }

  /// Whether it is on its first try or has been live, and has not ended.
  bool keeps_run_going() const;

  /// Its threads that are inside a source. After `close`, these are blocked there.
  long threads() const { return token_.use_count() - 1; }

 private:
  bool await(Frame& frame);
  void stamp(Frame& frame, const Connection::Arrival& arrival);
  double time_of(const Connection::Arrival& arrival, double now_ms, bool first);
  void take_sound();
  bool may_reconnect() const;
  void pause(double ms);

  const Input input_;
  const Timeouts timeouts_;
  const LogSink log_;
  const std::function<bool()> run_goes_on_;
  std::shared_ptr<const void> token_ = std::make_shared<int>();

  std::atomic<bool> stopped_{false};
  std::atomic<bool> live_{false};
  std::atomic<FeedState> state_{FeedState::waiting};
  std::atomic<std::int64_t> reconnections_{0};

  mutable SoundQueue sound_;

  Reconnection reconnection_;
  std::unique_ptr<Connection> connection_;
  Stopwatch clock_;  // From the first frame.
  std::int64_t number_ = 0;
  std::int64_t tick_ = 0;
  double last_arrival_ms_ = 0;       // On `clock_`.
  double last_time_ms_ = 0;          // Of the latest frame.
  std::optional<double> offset_ms_;  // From this connection's timestamps to the frames' times.
  bool replayed_ = false;            // A new connection began with the same picture as the last.
};

}  // namespace detector::video
