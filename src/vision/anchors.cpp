#include "vision/anchors.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "base/random.h"

namespace detector {
namespace {

double area(BoxSize size) { return size.width * size.height; }

double concentric_iou(BoxSize a, BoxSize b) {
  const double shared = std::min(a.width, b.width) * std::min(a.height, b.height);
  return shared / (area(a) + area(b) - shared);
}

// Its index and IoU.
std::pair<std::size_t, double> nearest(BoxSize size, const std::vector<BoxSize>& anchors) {
  std::pair<std::size_t, double> best = {0, 0};
  for (std::size_t i = 0; i < anchors.size(); ++i) {
    const double overlap = concentric_iou(size, anchors[i]);
    if (overlap > best.second) best = {i, overlap};
  }
  return best;
}

std::vector<BoxSize> different_seeds(std::vector<BoxSize> sizes, std::size_t count, Random& random) {
  std::vector<BoxSize> seeds;
  while (seeds.size() < count && !sizes.empty()) {
    std::swap(sizes[random.next() % sizes.size()], sizes.back());
    const auto same = [&](BoxSize seed) {
      return seed.width == sizes.back().width && seed.height == sizes.back().height;
    };
    if (std::none_of(seeds.begin(), seeds.end(), same)) seeds.push_back(sizes.back());
    sizes.pop_back();
  }
  return seeds;
}

AnchorFit refine(std::vector<BoxSize> anchors, const std::vector<BoxSize>& sizes) {
  constexpr int kMostRounds = 1000;
  std::vector<std::size_t> owners(sizes.size(), anchors.size());
  for (int round = 0;; ++round) {
    std::vector<BoxSize> sums(anchors.size());
    std::vector<double> members(anchors.size());
    double iou_sum = 0;
    bool settled = true;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      const auto [owner, overlap] = nearest(sizes[i], anchors);
      if (std::exchange(owners[i], owner) != owner) settled = false;
      sums[owner] = {sums[owner].width + sizes[i].width, sums[owner].height + sizes[i].height};
      ++members[owner];
      iou_sum += overlap;
    }
    if (settled || round == kMostRounds) return {anchors, iou_sum / static_cast<double>(sizes.size())};
    for (std::size_t i = 0; i < anchors.size(); ++i) {
      if (members[i] > 0) anchors[i] = {sums[i].width / members[i], sums[i].height / members[i]};
    }
  }
}

}  // namespace

AnchorFit fit_anchors(const std::vector<BoxSize>& sizes, int count) {
  if (sizes.empty() || count < 1) return {};
  // Unlucky seeds matter most in a small set, where more tries cost least.
  const std::size_t tries = std::clamp<std::size_t>(1'000'000 / (sizes.size() * count), 1, 10);
  Random random(1);
  AnchorFit best;
  for (std::size_t attempt = 0; attempt < tries; ++attempt) {
    AnchorFit fit = refine(different_seeds(sizes, count, random), sizes);
    if (attempt == 0 || fit.mean_iou > best.mean_iou) best = std::move(fit);
  }
  std::sort(best.anchors.begin(), best.anchors.end(), [](BoxSize a, BoxSize b) { return area(a) < area(b); });
  return best;
}

}  // namespace detector
