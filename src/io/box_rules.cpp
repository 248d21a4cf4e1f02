#include "io/box_rules.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "darknet/numbers.h"
#include "darknet/text_file.h"
#include "io/suggest.h"

namespace detector::io {

std::vector<std::string> comma_items(std::string_view text) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    const std::string_view part = darknet::trim(text.substr(start, end - start));
    if (!part.empty()) parts.emplace_back(part);
    start = end + 1;
  }
  return parts;
}

Thresholds parse_thresholds(const std::string& text, const std::string& what) {
  const auto require = [&](bool met) {
    if (met) return;
    throw UsageError(concat(what, " cannot be ", darknet::quote(text)),
                     "give a number from 0 to 1, with others for single classes if needed, such as 0.3,person=0.5");
  };
  Thresholds thresholds;
  bool after_zero = false;
  for (const std::string& item : comma_items(text)) {
    const std::size_t equals = item.rfind('=');
    const std::string_view digits = darknet::trim(std::string_view(item).substr(equals + 1));
    const darknet::Number number = darknet::leading_real(digits);
    require(!digits.empty() && number.length == digits.size() && number.value >= 0 && number.value <= 1);
    if (equals == std::string::npos) {
      require(!thresholds.general && !(after_zero && digits == "1"));  // "person=0,1" has a decimal comma.
      thresholds.general = static_cast<float>(number.value);
    } else {
      thresholds.by_class.emplace_back(darknet::trim(std::string_view(item).substr(0, equals)), number.value);
      require(!thresholds.by_class.back().first.empty());
    }
    after_zero = digits == "0";
  }
  require(thresholds.general || !thresholds.by_class.empty());
  return thresholds;
}

std::vector<int> classes_called(const std::string& word, const std::vector<std::string>& names,
                                const std::string& what) {
  std::vector<int> exact;
  std::vector<int> alike;
  for (std::size_t id = 0; id < names.size(); ++id) {
    const std::string_view name = darknet::trim(names[id]);
    if (name == word) exact.push_back(static_cast<int>(id));
    if (lower_case(name) == lower_case(word)) alike.push_back(static_cast<int>(id));
  }
  if (!alike.empty()) return exact.empty() ? alike : exact;
  const darknet::Number number = darknet::leading_integer(word);
  const bool numeric = !word.empty() && number.length == word.size();
  if (numeric && number.value >= 0 && number.value < static_cast<double>(names.size())) {
    return {static_cast<int>(number.value)};
  }
  const std::string choices = concat("give one of the model's class names, or a number from 0 to ", names.size() - 1);
  throw UsageError(what + ": the model has no class " + darknet::quote(word),
                   numeric ? choices : suggest(word, names, choices));
}

std::vector<std::string> class_words(const std::vector<std::string>& names) {
  std::map<std::string, int> uses;
  for (const std::string& name : names) ++uses[lower_case(darknet::trim(name))];
  std::vector<std::string> words;
  for (const std::string& name : names) {
    std::string word(darknet::trim(name));
    const std::string key = lower_case(word);
    const bool plain = key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_.- ") == std::string::npos;
    if (!plain || key.empty() || key.front() == '-' || uses[key] > 1) {
      word = std::to_string(words.size());
      while (uses.count(word) != 0) word.insert(0, "0");  // Another class is called by that number.
    }
    words.push_back(word);
  }
  return words;
}

void set_thresholds(DetectOptions& options, const Thresholds& thresholds, const std::vector<std::string>& names,
                    const std::string& what) {
  if (thresholds.general) {
    options.threshold = *thresholds.general;
    options.class_thresholds.clear();
  }
  for (const auto& [word, threshold] : thresholds.by_class) {
    for (const int id : classes_called(word, names, what)) options.class_thresholds[id] = threshold;
  }
}

void set_classes(DetectOptions& options, const std::vector<std::string>& words, const std::vector<std::string>& names,
                 const std::string& what) {
  if (!words.empty()) options.classes.clear();
  for (const std::string& word : words) {
    for (const int id : classes_called(word, names, what)) options.classes.push_back(id);
  }
}

Tracker tracker_for(const DetectOptions& wanted) { return {{wanted.threshold}, wanted.class_thresholds}; }

DetectOptions with_weak_boxes(DetectOptions wanted) {
  wanted.threshold = tracker_for(wanted).detection_threshold();
  wanted.class_thresholds.clear();
  return wanted;
}

}  // namespace detector::io
