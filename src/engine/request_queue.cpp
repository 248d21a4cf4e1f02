#include "engine/request_queue.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace detector {
namespace {

bool share_batch(const DetectRequest& a, const DetectRequest& b) {
  const auto fields = [](const DetectOptions& options) {
    const auto& [threshold, nms, nms_kind, agnostic_nms, classes, max_boxes, masks, class_thresholds, ignore_zones] =
        options;  // A new option fails to compile here.
    return std::tie(threshold, nms, nms_kind, agnostic_nms, classes, max_boxes, masks, class_thresholds);
  };
  const auto same_zone = [](const std::vector<Point>& one, const std::vector<Point>& other) {
    return std::equal(one.begin(), one.end(), other.begin(), other.end(),
                      [](Point p, Point q) { return p.x == q.x && p.y == q.y; });
  };
  const auto& zones = a.options.ignore_zones;
  return !a.tiling && !b.tiling && fields(a.options) == fields(b.options) &&
         std::equal(zones.begin(), zones.end(), b.options.ignore_zones.begin(), b.options.ignore_zones.end(),
                    same_zone);
}

}  // namespace

bool RequestQueue::has_live() const {
  return std::any_of(sources_.begin(), sources_.end(), [](const Source& source) {
    return !source.requests.empty() && source.requests.front().request.live;
  });
}

RequestQueue::Source& RequestQueue::source(int id) {
  const auto found = std::find_if(sources_.begin(), sources_.end(), [&](const Source& each) { return each.id == id; });
  return found != sources_.end() ? *found : sources_.emplace_back(Source{id, {}});
}

void RequestQueue::push(QueuedRequest queued) {
  std::deque<QueuedRequest>& requests = source(queued.request.source).requests;
  requests.push_back(std::move(queued));
  ++size_;
}

bool RequestQueue::replace(QueuedRequest queued) {
  std::deque<QueuedRequest>& requests = source(queued.request.source).requests;
  if (requests.empty()) return false;
  requests.back() = std::move(queued);
  return true;
}

const DetectRequest* RequestQueue::front() const {
  for (const Source& source : sources_) {
    if (!source.requests.empty()) return &source.requests.front().request;
  }
  return nullptr;
}

std::size_t RequestQueue::batchable(std::size_t most) const {
  const DetectRequest* first = front();
  std::size_t count = 0;
  for (const Source& source : sources_) {
    for (const QueuedRequest& queued : source.requests) {
      if (count == most || (&queued.request != first && !share_batch(*first, queued.request))) break;
      ++count;
    }
  }
  return count;
}

std::vector<QueuedRequest> RequestQueue::pop(std::size_t most) {
  std::vector<QueuedRequest> batch;
  const auto fits = [&](const Source& source) {
    return !source.requests.empty() &&
           (batch.empty() || share_batch(batch.front().request, source.requests.front().request));
  };
  while (batch.size() < most) {
    const auto next = std::find_if(sources_.begin(), sources_.end(), fits);
    if (next == sources_.end()) break;
    batch.push_back(std::move(next->requests.front()));
    next->requests.pop_front();
    --size_;
    sources_.splice(sources_.end(), sources_, next);
  }
  return batch;
}

}  // namespace detector
