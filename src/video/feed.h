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

namespace detector::video {

struct Patience {
  double stall_ms = 10'000;    ///< A stream that gives no frame for that long is lost.
  double opening_ms = 10'000;  ///< The first frame may take that much longer, since FFmpeg probes for 5 s.
  int reconnects = -1;         ///< The most tries in a row after a loss; -1 is without limit.
  double first_pause_ms = 250;
  double longest_pause_ms = 8'000;
};

struct Input {
  std::string label;  ///< Without passwords.
  std::function<std::unique_ptr<Source>()> make_source;
  bool stream = false;   ///< It can stall, unlike a file or a pipe, which may take their time.
  bool endless = false;  ///< It is opened again when it is lost, unless it proves to be a recording.
  bool in_turn =
      true;  ///< It waits for the earlier inputs of this kind, and holds up the later unless it proves endless.
};

/// What a name on the command line stands for.
Input named_input(const std::string& name, const Patience& patience, const LogSink& log);
Input camera_input(int index);

enum class FeedState { waiting, connecting, playing, reconnecting, ended };

/// `read` and `close` belong to one thread; any thread may call the rest.
class Feed {
 public:
  /// A source that has never given a frame is more likely mistyped than down. So without a limit on reconnects, it is
  /// tried again only while `run_goes_on`.
  Feed(Input input, const Patience& patience, LogSink log, std::function<bool()> run_goes_on);

  /// Swaps the next picture into `frame`. Returns false at the end, and soon after `stop`. Throws if the input fails.
  bool read(Frame& frame);
  void close();
  void stop() { stopped_ = true; }

  const Input& input() const { return input_; }
  FeedState state() const { return state_; }
  std::int64_t reconnections() const { return reconnections_; }

  bool holds_turn() const { return input_.in_turn && !(input_.endless && live_); }

  /// Whether it is on its first try or has been live, and has not ended.
  bool keeps_run_going() const;

  /// Its threads that are inside a source. After `close`, these are blocked there.
  long threads() const { return token_.use_count() - 1; }

 private:
  bool await(Frame& frame);
  bool starts_over(const Connection::Arrival& arrival) const;
  void stamp(Frame& frame, const Connection::Arrival& arrival);
  bool may_reconnect() const;
  void pause();

  const Input input_;
  const Patience patience_;
  const LogSink log_;
  const std::function<bool()> run_goes_on_;
  const std::shared_ptr<const void> token_ = std::make_shared<int>();

  std::atomic<bool> stopped_{false};
  std::atomic<bool> live_{false};
  std::atomic<FeedState> state_{FeedState::waiting};
  std::atomic<std::int64_t> reconnections_{0};

  std::optional<Connection> connection_;
  Stopwatch clock_;  // From the first frame.
  std::int64_t number_ = 0;
  std::int64_t tick_ = 0;
  double last_frame_ms_ = 0;
  double connected_ms_ = 0;
  std::int64_t tries_ = 0;  // Since the last frame.
  double pause_ms_;
  std::size_t fingerprint_ = 0;
  bool ran_out_ = false;   // The last connection came to its end, without a failure or a stall.
  bool replayed_ = false;  // And the next one began with the same picture.
};

}  // namespace detector::video
