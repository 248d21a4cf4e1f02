// Where `demo` sends each frame: result files, a video, pictures and a window.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/output_guard.h"
#include "cli/results.h"
#include "video/pipeline.h"
#include "video/writer.h"

namespace detector::cli {

/// One set of outputs serves all the inputs. Methods throw Error.
class DemoOutputs {
 public:
  /// Checks that no output would replace an input.
  DemoOutputs(const Arguments& arguments, std::vector<std::string> names);
  DemoOutputs(const DemoOutputs&) = delete;
  DemoOutputs& operator=(const DemoOutputs&) = delete;
  ~DemoOutputs();

  /// The frames that follow come from this input.
  void begin(const std::string& input, double fps);

  /// Draws on the frame if any output wants a picture.
  void add(video::Frame& frame, bool refresh_window);

  /// Whether the user has pressed Escape or closed the window.
  bool dismissed() const { return dismissed_; }

  /// Completes every file that it can, and reports those that it cannot. Without a single frame it writes none.
  bool finish();

 private:
  void open_files(const Image& first);
  void write_results(const video::Frame& frame);
  void write_picture(const Image& image) const;
  void show(const Image& image);

  const Arguments& arguments_;
  const std::vector<std::string> names_;
  const OutputGuard guard_;
  std::optional<ResultWriter> results_;
  std::optional<ResultWriter> darknet_json_;
  std::optional<video::Writer> video_;
  bool window_ = false;
  bool dismissed_ = false;

  std::string input_;
  double fps_ = 0;
  std::int64_t frames_ = 0;  // Of all the inputs, so that no picture replaces another.
};

}  // namespace detector::cli
