#include "io/events.h"

#include <array>
#include <optional>
#include <utility>

#include "base/joined.h"
#include "base/text.h"
#include "darknet/text_file.h"
#include "io/escape.h"
#include "io/inputs.h"
#include "io/output_guard.h"
#include "io/place_text.h"
#include "io/usage_error.h"
#include "io/wall_clock.h"
#include "vision/draw.h"

namespace detector::io {
namespace {

constexpr std::array kColumns = {"time",  "time_ms",  "source",   "frame_id", "place",
                                 "event", "track_id", "class_id", "name",     "dwell_ms"};

bool is_csv(const std::string& path) {
  check_events_name(path);
  return extension_of(path) == ".csv";
}

RecordLayout layout_of(bool csv) {
  if (!csv) return {"", "", "", "{\"time\":", "\n"};
  return {joined(kColumns, ",") + "\n", "", "", "", "\n"};
}

}  // namespace

const char* event_name(CountEvent::Kind kind) { return std::array{"forward", "backward", "enter", "leave"}.at(kind); }

std::string place_name(const CountEvent& event, const Tallies& counts) {
  const bool line = event.kind == CountEvent::forward || event.kind == CountEvent::backward;
  const std::string& name = line ? counts.lines.at(event.place).line.name : counts.zones.at(event.place).zone.name;
  return place_name(name, line, event.place);
}

void check_events_name(const std::string& path) {
  if (extension_of(path) == ".csv" || extension_of(path) == ".jsonl" || is_stream(output_path(path))) return;
  throw UsageError("events cannot be written to " + darknet::quote(path), "end the name in .csv or .jsonl");
}

EventWriter::EventWriter(const std::string& path, std::vector<std::string> names, const RecordFileOptions& options)
    : csv_(is_csv(path)), names_(std::move(names)), file_(path, layout_of(csv_), options) {}

void EventWriter::add(const CountEvent& event, const Tallies& counts) {
  const auto class_id = static_cast<std::size_t>(event.class_id);
  const std::string name = class_id < names_.size() ? names_[class_id] : concat(event.class_id);
  if (is_hidden_class(name)) return;
  const auto text = csv_ ? csv_cell : json_string;
  const std::string absent = csv_ ? "" : "null";
  const auto ms = [&](const std::optional<double>& value) { return value ? fixed(*value, 3) : absent; };
  const FrameStamp& frame = event.frame;
  const std::array<std::string, kColumns.size()> cells = {frame.unix_ms ? text(iso_time(*frame.unix_ms)) : absent,
                                                          ms(frame.time_ms),
                                                          text(frame.source),
                                                          concat(frame.frame_id),
                                                          text(place_name(event, counts)),
                                                          text(event_name(event.kind)),
                                                          concat(event.track_id),
                                                          concat(event.class_id),
                                                          text(name),
                                                          ms(event.dwell_ms)};
  std::string row;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    row += csv_ ? concat(i > 0 ? "," : "", cells[i]) : concat(i > 0 ? ", \"" : "{\"", kColumns[i], "\":", cells[i]);
  }
  file_.add(row + (csv_ ? "\n" : "}\n"));
}

}  // namespace detector::io
