// Crossings, entries and exits as rows of CSV or JSON Lines.
#pragma once

#include <string>
#include <vector>

#include "io/record_file.h"
#include "vision/tallies.h"

namespace detector::io {

/// "forward", "backward", "enter" or "leave".
const char* event_name(CountEvent::Kind kind);

/// The name of the event's line or zone, or else such as "line 1" or "zone 2".
std::string place_name(const CountEvent& event, const Tallies& counts);

/// Throws a UsageError unless the name ends in .csv or .jsonl. "-" and other streams get JSON Lines.
void check_events_name(const std::string& path);

/// Its file is a RecordFile. Methods throw Error.
class EventWriter {
 public:
  EventWriter(const std::string& path, std::vector<std::string> names, const RecordFileOptions& options);

  /// `counts` are those of the counter that gave the event. A class without a name goes by its number.
  void add(const CountEvent& event, const Tallies& counts);
  void finish() { file_.finish(); }

 private:
  bool csv_;
  std::vector<std::string> names_;
  RecordFile file_;
};

}  // namespace detector::io
