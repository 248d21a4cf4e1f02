#include "video/outputs.h"

#include <limits>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/format.h"
#include "base/opencv_module.h"
#include "base/text.h"
#include "io/crops.h"
#include "io/escape.h"
#include "vision/encode.h"
#include "vision/scene.h"

namespace detector::video {
namespace {

constexpr const char* kWindowTitle = "Demo";

const OpenCvModule& windows() { return opencv_module("", "a window"); }

template <class File>
void finish_if_open(std::optional<File>& file, std::vector<Error>& errors) {
  try {
    if (file) file->finish();
  } catch (const Error& error) {
    errors.push_back(error);
  }
}

std::string suffix_of(std::size_t source) { return source > 0 ? concat("-", source) : ""; }

std::size_t screen_of(const Playback& playback) {
  return playback.beside_others || !playback.feed.input().suffix.empty() ? playback.source : 0;
}

std::string suffix_of(const Input& input, std::size_t source) {
  return input.suffix.empty() ? suffix_of(source) : input.suffix;
}

/// Where the extension of a path's last part starts, or else its end.
std::size_t end_of_stem(const std::string& path) {
  const std::size_t dot = path.find_last_of("./");
  return dot != std::string::npos && path[dot] == '.' ? dot : path.size();
}

std::string with_suffix(std::string path, const std::string& suffix) { return path.insert(end_of_stem(path), suffix); }

std::string picture_path(const std::string& prefix, const std::string& suffix, std::int64_t number) {
  return prefix + suffix + format("_%08lld.jpg", static_cast<long long>(number));
}

}  // namespace

Outputs::Outputs(OutputOptions options, const std::vector<Input>& inputs, std::vector<std::string> names,
                 io::OutputGuard guard)
    : options_(std::move(options)), inputs_(inputs.size()), names_(std::move(names)), guard_(std::move(guard)) {
  for (const Input& input : inputs) {
    any_stream_ = any_stream_ || input.stream;
    const std::string suffix = suffix_of(input, inputs_ > 1 && !input.in_turn ? videos_.size() + 1 : 0);
    if (options_.video.empty()) continue;
    videos_.push_back(with_suffix(options_.video, suffix));
    if (input.endless && !input.in_turn) camera_videos_.push_back(videos_.back());
  }
  const std::vector<Input>& writers = options_.peers.empty() ? inputs : options_.peers;
  for (const Input& input : writers) {
    time_column_ = time_column_ || (writers.size() > 1 && input.endless);
    number_sources_ = number_sources_ || (writers.size() > 1 && input.endless && !input.in_turn);
  }
  check_style(options_.style);
  declare_files(inputs);
  check_files(inputs);
  window_ = options_.window && can_show_windows();
}

void Outputs::declare_files(const std::vector<Input>& inputs) {
  guard_.declare(options_.results);
  guard_.declare(options_.darknet_json);
  guard_.declare(options_.events);
  for (std::size_t source = 0; source <= inputs_; ++source) {
    if (source > 0 && inputs[source - 1].suffix.empty() && (inputs_ < 2 || !inputs[source - 1].endless)) continue;
    const std::string suffix = source > 0 ? suffix_of(inputs[source - 1], source) : "";
    if (!options_.video.empty()) guard_.declare(with_suffix(options_.video, suffix));
    if (!options_.picture_prefix.empty()) guard_.check(picture_path(options_.picture_prefix, suffix, 1));
  }
}

// Files are opened as their sources begin. One that is refused then would come after others have been replaced.
void Outputs::check_files(const std::vector<Input>& inputs) const {
  for (const std::string& name : {options_.results, options_.darknet_json, options_.events}) {
    if (!name.empty() && !is_stream(io::output_path(name))) io::check_no_log_writer(name);
  }
  for (std::size_t index = 0; index < videos_.size(); ++index)
    check_recording(videos_[index], options_.segments, inputs[index].stream || inputs[index].endless);
}

Outputs::~Outputs() {
  if (window_ && !screens_.empty()) windows().close_windows();
}

void Outputs::add(const Playback& playback, Frame& frame, bool leading, bool refresh_window) {
  Screen& screen = screen_for(playback, frame);
  ++screen.frames;
  write_results(playback, frame);
  if (!options_.crops_folder.empty()) write_crops(playback, frame);

  const bool to_window = window_ && refresh_window;
  const bool to_picture = !options_.picture_prefix.empty();
  const bool to_port = options_.audience != nullptr && options_.audience->wants_picture(playback.source, leading);
  if (to_window || screen.video || to_picture || to_port) {
    draw_scene(frame.image.canvas(),
               {frame.detections, names_, playback.track_ids, playback.counter.tallies(), playback.trails,
                &playback.candidates},
               options_.style);
  }
  if (to_port) options_.audience->send_picture(playback.source, leading, frame.image.view());
  if (screen.video) {
    const std::vector<Sound> sounds = playback.feed.sound().take_until(frame.time_ms);
    if (frame.live) playback.feed.sound().drop_excess();
    screen.video->write(frame, sounds);
  }
  if (to_picture) write_picture(screen, frame.image.view());
  if (to_window) show(screen, frame.image.view());
}

void Outputs::add(const CountEvent& event, const Tallies& counts) {
  if (events_) events_->add(event, counts);
}

void Outputs::tend(const std::map<std::size_t, Playback>& playbacks) {
  constexpr double kEveryMs = 100;
  if (tended_ && tended_->ms() < kEveryMs) return;
  tended_.emplace();
  for (const auto& [source, screen] : screens_) {
    if (window_ && screen.shown) read_keys(screen);
  }
  if (options_.audience != nullptr) options_.audience->show_figures(playbacks);
}

void Outputs::end(const Playback& playback, bool whole) {
  const auto screen = screens_.find(screen_of(playback));
  std::vector<Sound> rest = playback.feed.sound().take_until(std::numeric_limits<double>::infinity());
  if (!whole) rest.clear();
  if (playback.totals.rate.frames() > 0 && screen->second.video) screen->second.video->end_clip(rest);
}

std::vector<Error> Outputs::finish() {
  std::vector<Error> errors;
  finish_if_open(results_, errors);
  finish_if_open(darknet_json_, errors);
  finish_if_open(events_, errors);
  for (auto& [source, screen] : screens_) finish_if_open(screen.video, errors);
  return errors;
}

// Files are not opened before the first frame, so that an input that fails replaces no earlier results. The video
// comes first, since it replaces nothing until it gets a frame.
Outputs::Screen& Outputs::screen_for(const Playback& playback, const Frame& frame) {
  const auto [place, fresh] = screens_.try_emplace(screen_of(playback));
  Screen& screen = place->second;
  if (!fresh) return screen;
  screen.suffix = suffix_of(playback.feed.input(), place->first);
  if (!options_.video.empty()) {
    const double fps = (frame.fps > 0 ? frame.fps : kUsualFps) / playback.stride;
    const VideoFormat format{frame.image.width(), frame.image.height(), fps, frame.pixel_aspect,
                             playback.feed.sound().format()};
    const std::string path = with_suffix(options_.video, screen.suffix);
    check_recording(path, options_.segments, frame.live);  // Only now is it known whether a stream has an end.
    if (screens_.size() == 1) {  // On a full disk, every file that is about to be opened needs the room.
      delete_old_segments(path, options_.segments, 1, guard_, options_.log);
      for (const std::string& video : camera_videos_)
        delete_old_segments(video, options_.segments, 1, guard_, options_.log);
    }
    screen.video.emplace(path, format, frame.live, options_.segments, guard_, options_.log);
  }
  if (screens_.size() == 1) open_result_files(frame.live || number_sources_);
  return screen;
}

void Outputs::open_result_files(bool live) {
  if (const std::size_t slash = options_.picture_prefix.rfind('/'); slash != std::string::npos)
    make_folder(options_.picture_prefix.substr(0, slash + 1));
  if (!options_.events.empty())
    events_.emplace(options_.events, names_, io::RecordFileOptions{live, any_stream_, false, options_.log});
  io::ResultOptions options;
  options.live = live;
  options.log = options_.log;
  if (!options_.darknet_json.empty())
    darknet_json_.emplace(options_.darknet_json, io::ResultFormat::json, names_, options);
  if (options_.results.empty()) return;
  const io::ResultFormat format = io::result_format(options_.results);
  options.growing = any_stream_ && format != io::ResultFormat::json;
  options.track_column = options_.track_ids;
  options.source_column = number_sources_;
  options.time_column = live || time_column_;
  results_.emplace(options_.results, format, names_, options);
}

void Outputs::write_results(const Playback& playback, const Frame& frame) {
  io::FrameInfo info{frame.number,  playback.name(), frame.image.width(), frame.image.height(),
                     frame.time_ms, std::nullopt,    frame.unix_ms};
  const int number = playback.feed.input().number;
  if (number_sources_) info.source = number > 0 ? number : static_cast<int>(playback.source);
  if (results_) results_->add(info, frame.detections, playback.track_ids);
  if (inputs_ < 2) info.filename.clear();  // Darknet's format, which has only ever had one input.
  if (darknet_json_) darknet_json_->add(info, frame.detections, playback.track_ids);
  if (options_.audience != nullptr && options_.audience->wants_json())
    options_.audience->send_json(io::json_frame(info, frame.detections, names_, playback.track_ids));
}

void Outputs::write_crops(const Playback& playback, const Frame& frame) const {
  const Input& input = playback.feed.input();
  const std::string& path = input.path;
  const std::string stem = input.stream ? "stream" : path.substr(0, end_of_stem(path)).substr(path.rfind('/') + 1);
  const std::string name = io::safe_file_name(stem) + suffix_of(input, inputs_ > 1 ? playback.source : 0) +
                           format("_%08lld", static_cast<long long>(frame.number));
  io::save_crops(io::cut_crops(frame.image.view(), frame.detections, names_), options_.crops_folder, name, guard_);
}

void Outputs::write_picture(const Screen& screen, const ImageView& image) const {
  const std::string path = picture_path(options_.picture_prefix, screen.suffix, screen.frames);
  guard_.check(path);
  write_file(path, encode_jpeg(image));
}

void Outputs::show(Screen& screen, const ImageView& image) {
  screen.shown = windows().show((kWindowTitle + screen.suffix).c_str(), &image);
  if (screen.shown) return read_keys(screen);
  warn(options_.log, {}, std::string("cannot open a window: ") + windows().take_complaint(),
       "going on without one, as with -dont_show");
  window_ = false;
}

void Outputs::read_keys(const Screen& screen) {
  if (windows().wait_key((kWindowTitle + screen.suffix).c_str(), 1) == kEscapeKey) dismissed_ = true;
}

}  // namespace detector::video
