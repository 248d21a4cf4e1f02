#include "io/checkpoint.h"
#include "graph/network.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/text.h"
#include "darknet/paths.h"
#include "engine/readers.h"
#include "io/device_text.h"

namespace detector::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kWorthResuming = 100;
constexpr const char* kModelKey = "another .cfg file";  // Also of an ONNX file.
constexpr const char* kFolderKey = ".folder";           // Keys with a dot need not agree.
constexpr const char* kPlaceKey = ".place";
constexpr const char* kOwnFileKey = ".own file";

using Settings = std::map<std::string, std::string>;

struct Tally {
  std::uint32_t done = 0;
  std::uint32_t unreadable = 0;
};

Tally tally_of(const std::optional<std::string>& bytes) {
  Tally tally;
  if (bytes) std::memcpy(&tally, bytes->data(), sizeof tally);
  return tally;
}

std::string_view bytes_of(const Tally& tally) { return {reinterpret_cast<const char*>(&tally), sizeof tally}; }

std::string journal_path(const std::string& out) {
  constexpr std::size_t kLongestName = 240;
  const std::string name = fs::path(out).filename();
  return (name.size() <= kLongestName ? out : fs::path(out).replace_filename(Hash().add(name).hex()).native()) +
         ".journal";
}

// By their contents, so that the model may have moved. A pipe cannot be read again.
std::string files_hash(const std::vector<std::string>& paths) {
  Hash hash;
  std::error_code ignored;
  for (const std::string& path : paths) {
    if (fs::is_regular_file(path, ignored)) read_in_pieces(path, [&](std::string_view piece) { hash.add(piece); });
  }
  return hash.hex();
}

// Empty for Task::detect.
const char* task_text(Task task) { return task == Task::detect ? "" : name_of(task); }

std::string classes_text(const std::vector<int>& classes) {
  std::string text;
  for (const int id : std::set(classes.begin(), classes.end())) text += concat(text.empty() ? "" : ",", id);
  return text;
}

std::string thresholds_text(const DetectOptions& options) {
  std::string text = concat(options.threshold);
  for (const auto& [id, threshold] : options.class_thresholds) text += concat(",", id, "=", threshold);
  return text;
}

std::string points_text(const std::vector<Point>& points) {
  std::string text;
  for (const Point& point : points) text += concat(text.empty() ? "" : ",", point.x, ",", point.y);
  return text;
}

std::string points_text(const NamedLine& line) { return points_text(std::vector<Point>{line.from, line.to}); }
std::string points_text(const NamedZone& zone) { return points_text(zone.corners); }

template <class Shapes>
std::string shapes_text(const Shapes& shapes) {
  std::string text;
  for (const auto& shape : shapes) text += (text.empty() ? "" : " ") + points_text(shape);
  return text;
}

// All that changes the results or the files written; not the device, the threads or what is printed. A setting that is
// off is absent, so that a later version can add some. Stored journals hold these keys and values.
Settings settings_of(const PictureRunOptions& options, const ModelInfo& model) {
  const auto flag = [](bool on) { return on ? "on" : ""; };
  const auto place = [](const std::string& path) -> std::string {
    return path.empty() ? "" : fs::absolute(path + "/.").lexically_normal().lexically_relative(fs::current_path());
  };
  Hash names;
  for (const std::string& name : model.names) names.add(name);
  const std::optional<TileOptions>& tiling = options.tiling;
  const int max_boxes = options.detect.max_boxes.value_or(model.max_boxes);
  std::vector<std::string> weights = model.side_files;
  weights.push_back(options.files.weights);
  return {{kModelKey, files_hash({options.files.cfg})},
          {"other weights", files_hash(weights)},
          {"other class names", names.hex()},
          {"-size", concat(model.input.w, "x", model.input.h)},
          {"-letter_box", flag(model.letterbox)},
          {"-fit", model.fit == Fit::top_left ? "top_left" : ""},
          {"-channel_order", model.bgr ? "bgr" : ""},
          {"-pixel_range", model.pixel_range == 1 ? "" : concat(model.pixel_range)},
          {"-task", task_text(model.task == Task::segment && !options.detect.masks ? Task::detect : model.task)},
          {"-max_boxes", max_boxes == 0 ? "" : concat(max_boxes)},
          {"-precision", options.precision == Precision::automatic ? "" : precision_name(options.precision)},
          {"-thresh", thresholds_text(options.detect)},
          {"-ignore_zone", shapes_text(options.detect.ignore_zones)},
          {"-nms", concat(options.detect.nms)},
          {"-agnostic_nms", flag(options.detect.agnostic_nms)},
          {"-classes", classes_text(options.detect.classes)},
          {"-tile", flag(tiling.has_value())},
          {"-tile_size", tiling && tiling->size > 0 ? concat(tiling->size) : ""},
          {"-tile_overlap", tiling ? concat(tiling->overlap) : ""},
          {"-track", flag(options.track)},
          {"-count_line", shapes_text(options.count_lines)},
          {"-count_zone", shapes_text(options.count_zones)},
          {"-out_dir", place(options.out_dir)},
          {"-blur", options.style.blur && options.style.blurred_classes.empty()
                        ? "all"
                        : classes_text(options.style.blurred_classes)},
          {"-save_crops", flag(options.save_crops)},
          {"-save_labels", flag(options.save_labels)},
          {"-dont_clip", flag(options.save_labels && !options.clip_labels)},
          {"-export_labels", format_name(options.export_labels)},
          {kFolderKey, fs::current_path()},
          {kPlaceKey, place(options.out)}};
}

// Keys and values in turn, each closed by a zero.
std::string settings_bytes(const Settings& settings) {
  std::string bytes;
  for (const auto& [key, value] : settings) bytes += value.empty() ? "" : concat(key, '\0', value, '\0');
  return bytes;
}

Settings parse_settings(const std::string& bytes) {
  Settings settings;
  std::istringstream stream(bytes);
  for (std::string key; std::getline(stream, key, '\0');) std::getline(stream, settings[key], '\0');
  return settings;
}

// Such as "-thresh 0.5, other weights"; empty if they agree.
std::string differences(Settings earlier, const Settings& now, bool onnx) {
  for (const auto& setting : now) earlier.try_emplace(setting.first);
  std::string text;
  for (const auto& [key, value] : earlier) {
    const auto present = now.find(key);
    if (key[0] == '.' || value == (present == now.end() ? "" : present->second)) continue;
    const bool valued = key[0] == '-' && !value.empty() && value != "on";
    const std::string name = onnx && key == kModelKey ? "another model" : key;
    text += concat(text.empty() ? "" : ", ", value.empty() ? "no " : "", name, valued ? " " + value : "");
  }
  return text;
}

}  // namespace

Checkpoint::Checkpoint(const PictureRunOptions& options, const ModelInfo& model, const std::string& own_file,
                       const Callbacks& callbacks)
    : callbacks_(callbacks),
      resume_(options.resume),
      classes_(model.classes),
      folder_(fs::current_path()),
      journal_(journal_path(options.out)) {
  Settings settings = settings_of(options, model);
  settings[kOwnFileKey] = own_file;
  std::string record;
  const bool earlier_run = journal_.read(record);
  resumed_ = earlier_run && options.resume;
  if (resumed_) {
    Settings earlier = parse_settings(record);
    if (earlier[kFolderKey] != settings[kFolderKey] &&
        (earlier[kPlaceKey] != settings[kPlaceKey] || !has_moved_from(earlier[kFolderKey]))) {
      earlier_folder_ = earlier[kFolderKey];
      const bool same_folder = fs::weakly_canonical(fs::path(earlier_folder_) / earlier["-out_dir"] / ".") ==
                               fs::weakly_canonical(folder_ / settings["-out_dir"] / ".");
      if (same_folder) settings["-out_dir"] = earlier["-out_dir"];
    }
    if (!earlier[kOwnFileKey].empty()) pass_over(fs::path(earlier_folder_) / earlier[kOwnFileKey]);
    const std::string other = differences(earlier, settings, is_onnx(options.files));
    if (other.empty()) return;
    throw Error({journal_.path()}, "the run that -resume would continue had " + other,
                "give the same model and flags, or leave out -resume to start over");
  }
  if (earlier_run) {
    set_aside();
    warn(callbacks_.log, {journal_.path()}, "this journal of an earlier run is replaced",
         set_aside_.empty() ? "-resume continues a run"
                            : concat("to go on with that run, stop this one, give ", set_aside_,
                                     " the journal's name, and add -resume"));
  } else if (options.resume && darknet::path_exists(options.out)) {
    warn(callbacks_.log, {options.out}, "this file has no journal, so all inputs are done again", "");
  }
  try {
    journal_.clear();
    journal_.append(settings_bytes(settings));
  } catch (const Error&) {
    journal_.remove();
    throw;
  }
}

Checkpoint::~Checkpoint() {
  if (!keep_ && !resumed_ && entries_ < kWorthResuming) journal_.remove();
}

// Not if the same -out leads from there to this very journal, as ../all.csv does from two folders side by side.
bool Checkpoint::has_moved_from(const fs::path& folder) const {
  std::error_code ignored;
  const fs::path journal = (folder_ / journal_.path()).lexically_normal().lexically_relative(folder_);
  return fs::equivalent(folder, folder_, ignored) || !fs::equivalent(folder / journal, journal_.path(), ignored);
}

// Forgetting -resume must not cost days of work.
void Checkpoint::set_aside() {
  std::string record;
  for (std::size_t entries = 0; entries < kWorthResuming; ++entries) {
    if (!journal_.read(record)) return;
  }
  set_aside_ = journal_.path() + ".old";
  OutputFile copy(set_aside_);
  read_in_pieces(journal_.path(), [&](std::string_view piece) { copy.write(piece); });
  copy.commit();
}

void Checkpoint::replay(const std::function<bool(const JournalEntry&)>& use) {
  for (std::string record; resumed_ && journal_.read(record); ++entries_) {
    callbacks_.poll();
    std::optional<JournalEntry> entry = parse_entry(record, classes_);
    if (!entry) throw Error({journal_.path()}, "the journal is damaged", "leave out -resume to start over");
    if (!earlier_folder_.empty() && entry->path.front() != '/') {
      throw Error({journal_.path()}, "the run that -resume would continue has paths relative to " + earlier_folder_,
                  "run the command in that folder");
    }
    count(entry->path, entry->state == JournalEntry::State::unreadable ? Past::unreadable : Past::done);
    if (use(*entry) && entry->state == JournalEntry::State::incomplete) {
      entry->state = JournalEntry::State::done;
      journal_.amend(entry_bytes(*entry));
    }
    if (entries_ % 4096 == 0) callbacks_.progress({"Reading the journal", entries_});
  }
  if (resumed_) inform(callbacks_.log, concat("Resuming after ", entries_, entries_ == 1 ? " input" : " inputs"));
}

// "photos/a.jpg", "./photos/a.jpg" and its full path are one input.
std::string Checkpoint::key_of(const std::string& path) const { return (folder_ / path).lexically_normal(); }

void Checkpoint::count(const std::string& path, Past past) {
  const std::string key = key_of(path);
  Tally tally = tally_of(unclaimed_.find(key));
  if (past == Past::done) ++tally.done;
  if (past == Past::unreadable) ++tally.unreadable;
  unclaimed_.set(key, bytes_of(tally));
}

Checkpoint::Past Checkpoint::claim(const std::string& path) {
  if (!resumed_) return Past::none;
  const std::string key = key_of(path);
  Tally tally = tally_of(unclaimed_.find(key));
  const Past past = tally.done > 0 ? Past::done : tally.unreadable > 0 ? Past::unreadable : Past::none;
  if (past == Past::none) return past;
  --(past == Past::done ? tally.done : tally.unreadable);
  unclaimed_.set(key, bytes_of(tally));
  return past;
}

void Checkpoint::add(const JournalEntry& entry) {
  journal_.append(entry_bytes(entry));
  ++entries_;
}

void Checkpoint::close(bool complete) {
  keep_ = entries_ > 0 && (resume_ || !complete);
  if (!keep_) journal_.remove();
  std::error_code ignored;
  if (complete && !set_aside_.empty()) fs::remove(set_aside_, ignored);
  if (keep_ && !complete) inform(callbacks_.log, "The same command with -resume goes on from here");
  keep_ = true;
}

}  // namespace detector::io
