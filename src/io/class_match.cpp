#include "io/class_match.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <numeric>
#include <set>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace detector::io {
namespace {

using Names = std::vector<std::string>;

// Another spelling, and COCO's.
constexpr std::pair<std::string_view, std::string_view> kSynonyms[] = {
    {"motorbike", "motorcycle"}, {"aeroplane", "airplane"},  {"sofa", "couch"},     {"tvmonitor", "tv"},
    {"television", "tv"},        {"hairdryer", "hairdrier"}, {"doughnut", "donut"}, {"mobilephone", "cellphone"}};

std::string plain_name(const std::string& name) {
  std::string plain = lower_case(name);
  const auto is_separator = [](char letter) { return std::string_view(" \t_-/").find(letter) != std::string::npos; };
  plain.erase(std::remove_if(plain.begin(), plain.end(), is_separator), plain.end());
  return plain;
}

std::string coco_name(const std::string& name) {
  std::string plain = plain_name(name);
  for (const auto& [other, coco] : kSynonyms) {
    if (plain == other) return std::string(coco);
  }
  return plain;
}

std::string same_name(const std::string& name) { return name; }

// Pairs off the classes that are still free. Of several with one key, the first goes with the first, and so on.
void match_by(std::string (*key_of)(const std::string&), const Names& model, ClassMatch& match) {
  const std::set<int> taken(match.of_model.begin(), match.of_model.end());
  std::multimap<std::string, int> free;
  for (int id = 0; id < static_cast<int>(match.names.size()); ++id) {
    if (taken.count(id) == 0) free.emplace(key_of(match.names[id]), id);
  }
  for (std::size_t id = 0; id < model.size(); ++id) {
    const std::string key = key_of(model[id]);
    const auto partner = free.lower_bound(key);
    if (match.of_model[id] != ClassMatch::kNone || partner == free.end() || partner->first != key) continue;
    match.of_model[id] = partner->second;
    free.erase(partner);
  }
}

std::string listed(const Names& items, std::size_t most) {
  std::string text;
  for (std::size_t i = 0; i < std::min(items.size(), most); ++i) text += (i == 0 ? "" : ", ") + items[i];
  return items.size() > most ? concat(text, " and ", items.size() - most, " more") : text;
}

void describe(const ClassMatch& match, const Names& model, const LogSink& log) {
  constexpr std::size_t kMostListed = 20;
  Names renamed;
  std::set<int> matched;
  for (std::size_t id = 0; id < model.size(); ++id) {
    if (match.of_model[id] == ClassMatch::kNone) continue;
    matched.insert(match.of_model[id]);
    const std::string& name = match.names[match.of_model[id]];
    if (name != model[id]) renamed.push_back(concat(model[id], " as ", name));
  }
  Names lacking;
  for (int id = 0; id < static_cast<int>(match.names.size()); ++id) {
    if (matched.count(id) == 0) lacking.push_back(match.names[id]);
  }
  const std::size_t unused = model.size() - matched.size();
  inform(log, concat("Matched ", matched.size(), " of the ", match.names.size(), " classes of ", match.file,
                     " to the model's by name", renamed.empty() ? "" : " (" + listed(renamed, kMostListed) + ")",
                     unused == 0 ? "" : concat("; the model's other ", unused, " are left out")));
  if (lacking.empty()) return;
  warn(log, {match.file}, concat("the model lacks ", listed(lacking, kMostListed), ", which will score 0"),
       "if it has such a class under another name, use that name in this file");
}

}  // namespace

bool are_only_numbered(const Names& names) {
  for (std::size_t id = 0; id < names.size(); ++id) {
    if (names[id] != std::to_string(id)) return false;
  }
  return true;
}

ClassMatch match_classes(const Names& model, const Names& dataset, const std::string& file, const LogSink& log) {
  ClassMatch match = {file, dataset, std::vector<int>(model.size(), ClassMatch::kNone)};
  // Numbers that stand in for missing names must not be taken for the names of a data set of digits.
  if (model.size() != dataset.size() || !are_only_numbered(model)) {
    for (const auto key_of : {same_name, plain_name, coco_name}) match_by(key_of, model, match);
  }
  if (std::any_of(match.of_model.begin(), match.of_model.end(), [](int id) { return id != ClassMatch::kNone; })) {
    describe(match, model, log);
    return match;
  }
  constexpr std::size_t kExamples = 3;
  const char* remedy =
      are_only_numbered(model) ? "give the model's .names file too" : "call the data set's classes as the model does";
  if (model.size() != dataset.size()) {
    throw Error({file},
                concat("none of these ", dataset.size(), " classes has the name of one of the model's ", model.size(),
                       " (", listed(model, kExamples), ")"),
                remedy);
  }
  std::iota(match.of_model.begin(), match.of_model.end(), 0);
  if (are_only_numbered(model) && are_only_numbered(dataset)) return match;
  warn(log, {file},
       concat("the model's classes (", listed(model, kExamples), ") are matched to these (", listed(dataset, kExamples),
              ") by position, since no names agree"),
       concat("if the order differs, ", remedy));
  return match;
}

void translate_classes(const ClassMatch& match, std::vector<Detection>& detections) {
  for (Detection& detection : detections) {
    std::vector<ClassScore>& scores = detection.scores;
    for (ClassScore& score : scores) score.class_id = match.of_model[score.class_id];
    const auto unmatched = [](const ClassScore& score) { return score.class_id == ClassMatch::kNone; };
    scores.erase(std::remove_if(scores.begin(), scores.end(), unmatched), scores.end());
    if (scores.empty()) continue;
    std::sort(scores.begin(), scores.end(), [](const auto& a, const auto& b) { return a.class_id < b.class_id; });
    const ClassScore& best = *std::max_element(
        scores.begin(), scores.end(), [](const auto& a, const auto& b) { return a.confidence < b.confidence; });
    detection.class_id = best.class_id;
    detection.confidence = best.confidence;
  }
  const auto classless = [](const Detection& detection) { return detection.scores.empty(); };
  detections.erase(std::remove_if(detections.begin(), detections.end(), classless), detections.end());
}

}  // namespace detector::io
