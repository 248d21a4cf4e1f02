// set_track_id: Darknet's tracker for arrays of detections, of which a process has one.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <mutex>
#include <numeric>
#include <set>
#include <vector>

#include "capi/libdarknet/failure.h"
#include "capi/libdarknet/session.h"
#include "vision/nms.h"

namespace detector::shim {
namespace {

/// -1 if no score exceeds the threshold.
int best_class(const detection& found, float threshold) {
  const float* best = std::max_element(found.prob, found.prob + found.classes);
  return found.classes > 0 && *best > threshold ? static_cast<int>(best - found.prob) : -1;
}

struct Sighting {
  Box box;
  int class_id = 0;
  std::vector<float> embedding;
  int track_id = 0;
  int earlier_frames = 0;  ///< How often its object had been seen before. A detection has that in `sort_class`.
};

Sighting sighting_of(const detection& found, float threshold) {
  const float* end = found.embeddings == nullptr ? nullptr : found.embeddings + found.embedding_size;
  return {box_of(found), best_class(found, threshold),
          std::vector<float>(static_cast<const float*>(found.embeddings), end), found.track_id, found.sort_class};
}

float cosine(const std::vector<float>& a, const std::vector<float>& b) {
  if (a.size() != b.size()) return 0;
  const auto dot = [](const auto& x, const auto& y) { return std::inner_product(x.begin(), x.end(), y.begin(), 0.0F); };
  const float lengths = std::sqrt(dot(a, a) * dot(b, b));
  return lengths > 0 ? dot(a, b) / lengths : 0;
}

struct Rules {
  float threshold;
  float least_similarity;
  float iou_weight;
};

struct Pair {
  float similarity;
  int index;
  const Sighting* earlier;
};

using History = std::deque<std::vector<Sighting>>;  ///< The newest frame comes first.

/// The most similar first, and among equals the newest.
std::vector<Pair> similar_pairs(const detection* detections, int count, const History& history, const Rules& rules) {
  std::vector<Pair> pairs;
  for (int i = 0; i < count; ++i) {
    const Sighting now = sighting_of(detections[i], rules.threshold);
    if (now.class_id < 0) continue;
    for (const std::vector<Sighting>& frame : history) {
      for (const Sighting& earlier : frame) {
        if (earlier.class_id != now.class_id) continue;
        const float similarity = (1 - rules.iou_weight) * cosine(now.embedding, earlier.embedding) +
                                 rules.iou_weight * iou(now.box, earlier.box);
        if (similarity > rules.least_similarity) pairs.push_back({similarity, i, &earlier});
      }
    }
  }
  std::stable_sort(pairs.begin(), pairs.end(),
                   [](const Pair& a, const Pair& b) { return a.similarity > b.similarity; });
  return pairs;
}

/// Each detection, earlier sighting and id is used once.
void continue_tracks(detection* detections, int count, const History& history, const Rules& rules) {
  std::vector<bool> matched(count);
  std::set<const Sighting*> continued;
  std::set<int> ids;
  for (const auto& [similarity, index, earlier] : similar_pairs(detections, count, history, rules)) {
    detection& found = detections[index];
    if (continued.count(earlier) > 0 || ids.count(earlier->track_id) > 0) continue;
    // A sighting from before its object had an id must not keep the id from a box that is merely less similar.
    if (matched[index] && (found.track_id != 0 || earlier->track_id == 0)) continue;
    matched[index] = true;
    continued.insert(earlier);
    if (earlier->track_id != 0) ids.insert(earlier->track_id);
    found.sim = similarity;
    found.track_id = earlier->track_id;
    found.sort_class = earlier->earlier_frames + 1;
  }
}

}  // namespace
}  // namespace detector::shim

namespace shim = detector::shim;

int fill_remaining_id(detection* detections, int count, int next_id, float thresh) {
  for (int i = 0; detections != nullptr && i < count; ++i) {
    if (detections[i].track_id == 0 && shim::best_class(detections[i], thresh) >= 0) detections[i].track_id = next_id++;
  }
  return next_id;
}

void set_track_id(detection* detections, int count, float thresh, float sim_thresh, float iou_weight, int frames,
                  int dets_for_track, int dets_for_show) {
  static std::mutex mutex;
  static shim::History history;
  static int next_id = 1;
  if (detections == nullptr || count < 0) count = 0;
  shim::attempt(false, [&] {
    const std::lock_guard lock(mutex);
    shim::continue_tracks(detections, count, history, {thresh, sim_thresh, iou_weight});
    std::vector<shim::Sighting>& frame = history.emplace_front();
    for (detection* found = detections; found != detections + count; ++found) {
      if (found->sort_class > dets_for_track) next_id = fill_remaining_id(found, 1, next_id, thresh);
      if (shim::best_class(*found, thresh) >= 0) frame.push_back(shim::sighting_of(*found, thresh));
      if (found->sort_class >= dets_for_show) continue;
      std::fill_n(found->prob, found->classes, 0.0F);
      found->best_class_idx = -1;
    }
    history.resize(std::min<std::size_t>(history.size(), std::max(frames, 0)));
    return true;
  });
}
