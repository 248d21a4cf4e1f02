#include "vision/tallies.h"

#include <utility>

namespace detector {
namespace {

Counter counter_of(const std::vector<NamedLine>& named_lines, const std::vector<NamedZone>& named_zones) {
  std::vector<CountLine> lines;
  std::vector<CountZone> zones;
  lines.reserve(named_lines.size());
  zones.reserve(named_zones.size());
  for (const NamedLine& line : named_lines) lines.push_back({line.from, line.to});
  for (const NamedZone& zone : named_zones) zones.push_back({zone.corners});
  return Counter(lines, zones);
}

}  // namespace

NamedCounter::NamedCounter(std::vector<NamedLine> lines, std::vector<NamedZone> zones)
    : Counter(counter_of(lines, zones)), lines_(std::move(lines)), zones_(std::move(zones)) {}

Tallies NamedCounter::tallies() const {
  Tallies all;
  for (std::size_t i = 0; i < lines_.size(); ++i)
    all.lines.push_back({lines_[i], counts().lines[i].forward, counts().lines[i].backward});
  for (std::size_t i = 0; i < zones_.size(); ++i)
    all.zones.push_back({zones_[i], counts().zones[i].inside, counts().zones[i].entered, visits()[i]});
  return all;
}

}  // namespace detector
