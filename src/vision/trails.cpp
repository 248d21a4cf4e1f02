#include "vision/trails.h"

#include <algorithm>
#include <utility>

namespace detector {

void Trails::follow(const std::vector<Detection>& detections, const std::vector<std::int64_t>& ids,
                    const DrawStyle& style) {
  if (ids.empty() && frames_.empty()) return;
  std::vector<Sighting> frame;
  frame.reserve(ids.size());
  for (std::size_t i = 0; i < ids.size(); ++i) frame.push_back({ids[i], detections.at(i).box, detections[i].scores});
  std::sort(frame.begin(), frame.end(), [](const Sighting& a, const Sighting& b) { return a.id < b.id; });
  frames_.insert(frames_.begin(), std::make_shared<const std::vector<Sighting>>(std::move(frame)));
  frames_.resize(std::min(frames_.size(), std::max<std::size_t>(kRecentFrames, style.trail)));
}

const Sighting* Trails::find(std::int64_t id, std::size_t age) const {
  const std::vector<Sighting>& frame = at(age);
  const auto found = std::partition_point(frame.begin(), frame.end(), [&](const Sighting& s) { return s.id < id; });
  return found != frame.end() && found->id == id ? &*found : nullptr;
}

}  // namespace detector
