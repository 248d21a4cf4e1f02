// `detector demo`: detection on videos, streams and cameras.
#include <malloc.h>

#include <cstdlib>
#include <map>
#include <optional>
#include <utility>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/demo/log_filter.h"
#include "cli/demo/summary.h"
#include "cli/flags/drawing.h"
#include "cli/interrupt.h"
#include "cli/setup.h"
#include "io/box_text.h"
#include "io/crops.h"
#include "server/demo_ports.h"
#include "video/frame_size.h"
#include "video/player.h"
#include "video/source_files.h"

namespace detector::cli {
namespace {

video::Timeouts timeouts_of(const Arguments& arguments) {
  video::Timeouts timeouts;
  timeouts.stall_ms = arguments.stall_sec * 1000;
  timeouts.reconnects = arguments.reconnects;
  return timeouts;
}

/// Also loads their readers, before the model, which can take long to load.
std::vector<video::Input> inputs_of(const Arguments& arguments) {
  const bool camera = arguments.inputs.empty();
  video::load_readers(camera ? std::vector{video::camera_device(arguments.camera)} : arguments.inputs,
                      arguments.model.log);
  if (camera) return {video::camera_input(arguments.camera)};
  std::vector<video::Input> inputs;
  inputs.reserve(arguments.inputs.size());
  for (std::size_t at = 0; at < arguments.inputs.size(); ++at) {
    inputs.push_back(video::named_input(arguments.inputs[at], timeouts_of(arguments), arguments.model.log,
                                        !arguments.out_filename.empty()));
    if (const std::string& name = arguments.sources[at].source_name; !name.empty()) inputs.back().label = name;
    inputs.back().suffix = arguments.sources[at].file_suffix;
    inputs.back().number = arguments.sources[at].source_number;
  }
  return inputs;
}

video::PlayerOptions player_options(const Arguments& arguments, const ModelInfo& model, const Workload& workload) {
  video::PlayerOptions options;
  options.pipeline = {detect_options(arguments, model), tile_options(arguments), scheduler_options(model, workload),
                      timeouts_of(arguments), arguments.model.log};
  const bool camera = arguments.sources.empty();
  for (const SourceArguments& source : camera ? std::vector<SourceArguments>{arguments} : arguments.sources) {
    options.sources.push_back({detect_options(arguments, source, model), source.vid_stride, source.track,
                               source.count_lines, source.count_zones});
    options.outputs.track_ids = options.outputs.track_ids || source.track;
  }
  options.frame_skip = arguments.frame_skip;
  options.time_limit_ms = arguments.time_limit_sec * 1000;

  video::OutputOptions& outputs = options.outputs;
  outputs.track_ids = outputs.track_ids || arguments.config_tracks;
  for (const std::string& name : arguments.config_inputs) outputs.peers.push_back(video::named_input(name, {}, {}));
  outputs.results = arguments.out;
  outputs.darknet_json = arguments.json_file_output;
  outputs.events = arguments.events;
  outputs.video = arguments.out_filename;
  outputs.segments = {arguments.segment_sec * 1000, arguments.keep_segments, arguments.keep_mb * (1 << 20)};
  outputs.picture_prefix = arguments.prefix;
  if (arguments.save_crops) outputs.crops_folder = io::crops_folder(arguments.out_dir);
  outputs.style = draw_style(arguments, model);
  if (arguments.dontdraw_bbox || arguments.benchmark) outputs.style.marks = false;
  outputs.window = !arguments.dont_show && !arguments.benchmark && arguments.prefix.empty();
  outputs.log = arguments.model.log;
  return options;
}

/// Ctrl-C also ends the program that reads our output, and that must not cost the files.
void say(const std::string& text) {
  try {
    print(text);
  } catch (const Error&) {
    if (!interrupted()) throw;
  }
}

/// Darknet's lines on stdout.
class Printer {
 public:
  Printer(const Arguments& arguments, const ModelInfo& model, const video::Player& player)
      : arguments_(arguments), model_(model), player_(player) {}

  void began(const video::Playback& playback) {
    mixed_ = mixed_ || player_.playbacks().size() > 1;
    say(arguments_.inputs.empty() ? concat("Webcam index: ", arguments_.camera, "\n")
                                  : concat("video file: ", printable(playback.name()), "\n"));
  }

  void played(const video::Playback& playback, const video::Frame& frame, bool refresh) {
    const ImageView image = frame.image.view();
    if (playback.totals.rate.frames() == 1)
      say(heading(playback) + concat("Video stream: ", image.width, " x ", image.height, " \n"));
    auto& [rate, lines] = shown_[playback.source];
    if (refresh) rate = playback.totals.rate;
    lines = heading(playback) + "Objects:\n\n";
    if (!arguments_.benchmark && !arguments_.dontdraw_bbox)
      lines += io::demo_box_lines(frame.detections, model_.names, image.width, image.height, arguments_.ext_output);
    lines += format("\nFPS:%.1f \t AVG_FPS:%.1f%s\n", rate.recent(), rate.average(), simulated_note(model_.device));
    say(terminal_ ? screen(playback) : lines);
  }

  void ended(const video::Playback& playback, bool whole) {
    shown_.erase(playback.source);
    if (playback.totals.rate.frames() == 0) return;
    say(heading(playback) + (whole ? "Stream closed.\n" : "") + "input video stream closed. \n" +
        demo_summary(playback.totals, model_, player_.workers()) +
        (arguments_.benchmark ? io::half_hint(model_, arguments_.model.precision) : "") +
        io::count_lines(playback.counter.tallies(), model_.names));
  }

 private:
  std::string heading(const video::Playback& playback) const {
    return mixed_ ? concat("Source ", playback.source, ": ", printable(playback.name()), "\n") : "";
  }

  std::string screen(const video::Playback& playback) {
    std::string text = "\033[H\033[J";
    for (const auto& [input, other] : player_.playbacks()) {
      if (&other == &playback || other.feed.state() == video::FeedState::playing) {
        text += shown_[other.source].second;
      } else if (other.feed.input().endless) {  // Its warning has just been wiped.
        text += heading(other) + (other.ended ? "Ended\n" : "Connecting\n");
      }
    }
    return text;
  }

  const Arguments& arguments_;
  const ModelInfo& model_;
  const video::Player& player_;
  const bool terminal_ = stdout_is_terminal();
  std::map<std::size_t, std::pair<video::RateMeter, std::string>> shown_;  // By source: its latest figures and lines.
  bool mixed_ = false;  // The lines of several sources may alternate.
};

/// Returns the exit status. `blocked` is set if a thread is still inside a source.
int play(const Arguments& arguments, bool& blocked) {
  std::vector<video::Input> inputs = inputs_of(arguments);
  Workload workload = video::workload_of(inputs);
  workload.workers = arguments.workers;
  workload.threads = arguments.model.threads;
  workload.tiled = arguments.tile;
  const Model model = load_detector(arguments, workload, [&] { return video::common_frame_size(inputs); });
  io::OutputGuard guard = guard_inputs(arguments, model);
  for (const std::string& name : arguments.inputs) video::protect_source(name, guard);
  video::PlayerOptions options = player_options(arguments, model.info(), workload);
  server::DemoPorts ports(arguments.ports, inputs.size(), model.info().names, arguments.model.log);
  options.outputs.audience = &ports;
  video::Player player(model, inputs, std::move(options), std::move(guard));

  Printer printer(arguments, model.info(), player);
  bool done = false;
  try {
    defer_interrupts();
    say("Demo\n");
    done = player.play({interrupted, [&](auto&&... event) { printer.began(event...); },
                        [&](auto&&... event) { printer.played(event...); },
                        [&](auto&&... event) { printer.ended(event...); }, report_error});
  } catch (const std::exception& error) {
    report_error(error);
  }
  blocked = !player.stop();
  return done ? kExitDone : kExitFailed;
}

}  // namespace

int run_demo(const Arguments& arguments) {
#ifdef M_ARENA_MAX
  // Each client of a port has a thread, and glibc would give each a heap of its own and keep it.
  if (arguments.ports.json_port >= 0 || arguments.ports.mjpeg_port >= 0) mallopt(M_ARENA_MAX, 1);
#endif
  std::optional<LogFilter> filter;
  if (io::Passwords passwords(arguments.inputs); !passwords.empty()) filter.emplace(std::move(passwords));
  bool blocked = false;
  const int status = play(arguments, blocked);
  stop_if_interrupted();
  if (!blocked) return status;
  filter.reset();
  std::_Exit(status);  // All is written. An ordinary exit would tear the libraries down under the blocked thread.
}

}  // namespace detector::cli
