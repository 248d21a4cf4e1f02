#include "server/parameters.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/joined.h"
#include "base/text.h"
#include "darknet/numbers.h"
#include "darknet/text_file.h"
#include "io/box_rules.h"
#include "io/suggest.h"

namespace detector::server {
namespace {

constexpr int kMostBoxes = 1'000'000;

[[noreturn]] void reject(const Request& request, const std::string& name, const std::string& expected) {
  throw io::UsageError(concat(name, " cannot be ", darknet::quote(parameter(request, name))), "give " + expected);
}

std::optional<float> number(const Request& request, const std::string& name, int most, bool whole) {
  const std::string text = parameter(request, name);
  if (text.empty()) return std::nullopt;
  const darknet::Number found = whole ? darknet::leading_integer(text) : darknet::leading_real(text);
  if (found.length != text.size() || !(found.value >= 0 && found.value <= most))
    reject(request, name, concat(whole ? "a whole number" : "a number", " from 0 to ", most));
  return static_cast<float>(found.value);
}

void take_max_boxes(const Request& request, DetectOptions& options) {
  if (const auto most = number(request, "max_boxes", kMostBoxes, true)) options.max_boxes = static_cast<int>(*most);
}

void refuse_unknown(const Request& request) {
  static const std::vector<std::string> known = {"model", "thresh", "classes", "nms", "agnostic_nms", "max_boxes"};
  for (const auto& [name, value] : request.parameters) {
    if (std::find(known.begin(), known.end(), name) != known.end()) continue;
    const std::string all =
        "there are " + joined(known, ", ") + ", and the picture is the body or a form's field image";
    throw io::UsageError("there is no parameter " + darknet::quote(name), io::suggest(name, known, all));
  }
}

}  // namespace

std::string parameter(const Request& request, const std::string& name) {
  const auto found = request.parameters.find(name);
  return found == request.parameters.end() ? "" : std::string(darknet::trim(found->second));
}

DetectOptions detect_parameters(const Request& request, DetectOptions defaults, const std::vector<std::string>& names) {
  refuse_unknown(request);
  if (const std::string text = parameter(request, "thresh"); !text.empty())
    io::set_thresholds(defaults, io::parse_thresholds(text, "thresh"), names, "thresh");
  io::set_classes(defaults, io::comma_items(parameter(request, "classes")), names, "classes");
  defaults.nms = number(request, "nms", 1, false).value_or(defaults.nms);
  take_max_boxes(request, defaults);
  if (const std::string text = lower_case(parameter(request, "agnostic_nms")); !text.empty()) {
    defaults.agnostic_nms = text == "true" || text == "1";
    if (!defaults.agnostic_nms && text != "false" && text != "0") reject(request, "agnostic_nms", "true or false");
  }
  return defaults;
}

DetectOptions deepstack_parameters(const Request& request, DetectOptions defaults) {
  constexpr int kFrigatesRows = 20;  // It does not check that the predictions fit them.
  defaults.masks = false;
  defaults.max_boxes = defaults.max_boxes.value_or(kFrigatesRows);
  take_max_boxes(request, defaults);
  // Clients send one whether or not their user has chosen it, so it undoes no stricter threshold of a class.
  if (const auto least = number(request, "min_confidence", 1, false)) {
    defaults.threshold = *least;
    for (auto& [id, threshold] : defaults.class_thresholds) threshold = std::max(threshold, *least);
  }
  return defaults;
}

}  // namespace detector::server
