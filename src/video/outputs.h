// Where each frame goes: result files, ports, videos, pictures, crops and windows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "io/events.h"
#include "io/output_guard.h"
#include "io/results.h"
#include "video/audience.h"
#include "video/playback.h"
#include "video/recording.h"
#include "vision/draw_style.h"

namespace detector::video {

/// An empty name is no output.
struct OutputOptions {
  std::string results;       ///< JSON, JSON Lines or CSV, by its extension.
  std::string darknet_json;  ///< Darknet's JSON, whatever its name.
  std::string events;        ///< CSV or JSON Lines.
  std::string video;
  SegmentOptions segments;
  std::string picture_prefix;
  std::string crops_folder;
  DrawStyle style;
  bool window = false;  ///< If there is a display.
  bool track_ids = false;
  /// All the inputs that write to these logs in one run or another, if they are more than this run's. The columns suit
  /// them.
  std::vector<Input> peers;
  Audience* audience = nullptr;  ///< It must outlive the outputs.
  LogSink log;
};

/// One set of outputs serves all the inputs. Methods throw Error.
class Outputs {
 public:
  /// Checks that no output would replace another or what `guard` protects.
  Outputs(OutputOptions options, const std::vector<Input>& inputs, std::vector<std::string> names,
          io::OutputGuard guard);
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;
  ~Outputs();

  /// Draws on the frame if any output wants a picture. The MJPEG port shows the `leading` source unless asked for one.
  void add(const Playback& playback, Frame& frame, bool leading, bool refresh_window);
  /// An event of a frame that was added, and the counts of its source.
  void add(const CountEvent& event, const Tallies& counts);

  /// After an input's last frame. If it has played to its end, the video gets the rest of its sound.
  void end(const Playback& playback, bool whole);

  /// Keeps /status and the windows alive, also while no frame comes.
  void tend(const std::map<std::size_t, Playback>& playbacks);

  /// Whether the user has pressed Escape or closed a window.
  bool dismissed() const { return dismissed_; }

  /// Completes every file that it can, and returns the errors of the others. Without a single frame it writes none.
  std::vector<Error> finish();

 private:
  /// The pictures of the inputs that play in turn, or of one that plays beside others or has a suffix.
  struct Screen {
    std::string suffix;  // Sets its files and its window apart.
    std::optional<Recording> video;
    std::int64_t frames = 0;
    bool shown = false;
  };

  void declare_files(const std::vector<Input>& inputs);
  void check_files(const std::vector<Input>& inputs) const;
  Screen& screen_for(const Playback& playback, const Frame& frame);
  void open_result_files(bool live);
  void write_results(const Playback& playback, const Frame& frame);
  void write_crops(const Playback& playback, const Frame& frame) const;
  void write_picture(const Screen& screen, const ImageView& image) const;
  void show(Screen& screen, const ImageView& image);
  void read_keys(const Screen& screen);

  const OutputOptions options_;
  const std::size_t inputs_;
  std::vector<std::string> videos_;         // Of each input, if it turns out as it looks.
  std::vector<std::string> camera_videos_;  // Those whose names are certain before their sources have opened.
  const std::vector<std::string> names_;
  io::OutputGuard guard_;
  bool any_stream_ = false;
  bool time_column_ = false;
  bool number_sources_ = false;
  std::optional<io::ResultWriter> results_;
  std::optional<io::ResultWriter> darknet_json_;
  std::optional<io::EventWriter> events_;
  std::map<std::size_t, Screen> screens_;  // By source; 0 is the shared one.
  std::optional<Stopwatch> tended_;
  bool window_ = false;
  bool dismissed_ = false;
};

}  // namespace detector::video
