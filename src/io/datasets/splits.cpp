#include "io/datasets/splits.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/joined.h"
#include "base/text.h"
#include "darknet/text_file.h"

namespace detector::io {
namespace {

constexpr std::pair<std::string_view, Role> kRoles[] = {
    {"train", Role::train}, {"training", Role::train},   {"trainval", Role::train}, {"val", Role::valid},
    {"valid", Role::valid}, {"validation", Role::valid}, {"test", Role::test},      {"testing", Role::test}};

template <class Predicate>
const Split* first_of(const std::vector<Split>& splits, const Predicate& fits) {
  const auto found = std::find_if(splits.begin(), splits.end(), [&](const Split& split) { return fits(split.name); });
  return found == splits.end() ? nullptr : &*found;
}

std::string advice(const std::vector<Split>& splits) {
  constexpr std::size_t kMostListed = 8;
  std::set<std::pair<bool, std::string>> sorted;  // Those with a role first.
  for (const Split& split : splits) sorted.emplace(role_of(split.name) == Role::none, split.name);
  std::vector<std::string> names;
  for (const auto& [without_role, name] : sorted) {
    if (names.size() < kMostListed) names.push_back(name);
  }
  if (names.empty()) return "it has no splits, so name none";
  return concat("name one of these as the split: ", joined(names, ", "), sorted.size() > kMostListed ? ", ..." : "");
}

}  // namespace

Role role_of(std::string_view name) {
  // CVAT's folders are called obj_train_data and so on.
  constexpr std::string_view kBefore = "obj_";
  constexpr std::string_view kAfter = "_data";
  if (name.size() > kBefore.size() + kAfter.size() && name.rfind(kBefore, 0) == 0 &&
      name.substr(name.size() - kAfter.size()) == kAfter) {
    name = name.substr(kBefore.size(), name.size() - kBefore.size() - kAfter.size());
  }
  constexpr std::size_t kYearDigits = 4;
  const std::size_t letters = name.find_last_not_of("0123456789") + 1;
  const std::string word = lower_case(name.size() - letters == kYearDigits ? name.substr(0, letters) : name);
  for (const auto& [spelling, role] : kRoles) {
    if (word == spelling) return role;
  }
  return Role::none;
}

const Split* Splits::with_role(Role role) const {
  const auto has_role = [&](const std::string& name) { return role_of(name) == role; };
  const Split* plain = first_of(
      all, [&](const std::string& name) { return has_role(name) && lower_case(name).rfind("trainval", 0) != 0; });
  return plain != nullptr ? plain : first_of(all, has_role);
}

const Split& Splits::called(const std::string& name) const {
  const Split* split = first_of(all, [&](const std::string& other) { return other == name; });
  if (split == nullptr) split = first_of(all, [&](const auto& other) { return lower_case(other) == lower_case(name); });
  // val2014 must not stand in for val2017, nor train for trainval.
  const bool general = name.find_first_of("0123456789") == std::string::npos && lower_case(name) != "trainval";
  if (split == nullptr && general && role_of(name) != Role::none) split = with_role(role_of(name));
  if (split != nullptr) return *split;
  throw Error({source}, "there is no split " + darknet::quote(name), advice(all));
}

const Split* Splits::for_purpose(Purpose purpose) const {
  const Split* split = with_role(learns(purpose) ? Role::train : Role::valid);
  return split != nullptr || learns(purpose) ? split : with_role(Role::test);
}

const Split& Splits::usual(Purpose purpose) const {
  if (named) return *named;
  if (const Split* split = for_purpose(purpose)) return *split;
  if (fallback) return *fallback;
  if (all.size() == 1) return all.front();
  throw Error({source}, concat("there is no split called ", learns(purpose) ? "train" : "val"), advice(all));
}

}  // namespace detector::io
