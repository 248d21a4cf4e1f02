// Which boxes to keep, as users write it: thresholds and classes by name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "detector/context.h"
#include "detector/tracking.h"
#include "io/usage_error.h"

namespace detector::io {

// `what` is how a message calls the setting, such as "-thresh". All throw UsageError.

struct Thresholds {
  std::optional<float> general;
  std::vector<std::pair<std::string, float>> by_class;  ///< A name or a number; the last one of a class counts.
};

/// The trimmed items between commas, without the empty ones.
std::vector<std::string> comma_items(std::string_view text);

/// "0.3", "0.3,person=0.5" or "person=0.5".
Thresholds parse_thresholds(const std::string& text, const std::string& what);

/// An exact name comes first, then a name in another letter case, then a number. Classes may share a name.
std::vector<int> classes_called(const std::string& word, const std::vector<std::string>& names,
                                const std::string& what);

/// For each class, a word that means it alone to `classes_called`, and that needs no quoting in a list or in a shell's
/// single quotes: its name if that will do, or else its number.
std::vector<std::string> class_words(const std::vector<std::string>& names);

/// A general threshold replaces all that `options` had. Thresholds by class alone are added to those.
void set_thresholds(DetectOptions& options, const Thresholds& thresholds, const std::vector<std::string>& names,
                    const std::string& what);

/// Without words, `options` stays as it is.
void set_classes(DetectOptions& options, const std::vector<std::string>& words, const std::vector<std::string>& names,
                 const std::string& what);

/// A tracker that starts tracks from the boxes that `wanted` keeps. `wanted` has the model's defaults.
Tracker tracker_for(const DetectOptions& wanted);

/// `wanted`, with the weak boxes that its tracker needs too.
DetectOptions with_weak_boxes(DetectOptions wanted);

}  // namespace detector::io
