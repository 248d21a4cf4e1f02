// Lines and zones that have names, and their counts. The public structs cannot gain members, since programs unpack
// them.
#pragma once

#include <string>
#include <vector>

#include "detector/tracking.h"

namespace detector {

struct NamedLine {
  Point from;
  Point to;
  std::string name;  ///< May be empty.
};

struct NamedZone {
  std::vector<Point> corners;
  std::string name;  ///< May be empty.
};

struct LineTally {
  NamedLine line;
  ClassCounts forward;
  ClassCounts backward;
};

struct ZoneTally {
  NamedZone zone;
  ClassCounts inside;
  ClassCounts entered;
  ClassCounts visits;
};

struct Tallies {
  std::vector<LineTally> lines;
  std::vector<ZoneTally> zones;
};

class NamedCounter : public Counter {
 public:
  NamedCounter(std::vector<NamedLine> lines, std::vector<NamedZone> zones);

  /// `counts()` and `visits()`, with the names.
  Tallies tallies() const;

 private:
  std::vector<NamedLine> lines_;
  std::vector<NamedZone> zones_;
};

}  // namespace detector
