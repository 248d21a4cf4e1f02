#include "io/report/worst_pictures.h"

#include <algorithm>
#include <tuple>

namespace detector::io {
namespace {

constexpr std::size_t kDeepest = 24;
constexpr std::size_t kSharedEntries = 1200;  // Among the rankings of single classes.

void cut(const ErrorGroup& group, std::vector<WorstPictures::Entry>& worst, std::size_t depth) {
  worst.resize(std::min(worst.size(), group.first == kAny ? kDeepest : depth));
}

}  // namespace

std::size_t WorstPictures::depth() const {
  return std::clamp<std::size_t>(kSharedEntries / (rankings_.size() + 1), 1, kDeepest / 2);
}

void WorstPictures::add(JudgedPicture picture) {
  ++pictures_;
  const auto shared = std::make_shared<const JudgedPicture>(std::move(picture));
  std::map<ErrorGroup, Entry> entries;
  for (const Judgement& judgement : shared->judgements) {
    if (!judgement.is_error()) continue;
    const ErrorGroup own = group_of(judgement);
    for (const ErrorGroup& group : {own, ErrorGroup(kAny, own.second), ErrorGroup(kAny, kAny)}) {
      Entry& entry = entries[group];
      entry = {entry.errors + 1, entry.scores + judgement.score, shared};
    }
  }

  const std::size_t depth_before = depth();
  const auto is_worse = [](const Entry& a, const Entry& b) {
    return std::tie(a.errors, a.scores) > std::tie(b.errors, b.scores);
  };
  for (const auto& [group, entry] : entries) {
    Ranking& ranking = rankings_[group];
    ranking.errors += entry.errors;
    ranking.worst.insert(std::upper_bound(ranking.worst.begin(), ranking.worst.end(), entry, is_worse), entry);
    cut(group, ranking.worst, depth_before);
  }
  if (depth() == depth_before) return;
  for (auto& [group, ranking] : rankings_) cut(group, ranking.worst, depth());
}

}  // namespace detector::io
