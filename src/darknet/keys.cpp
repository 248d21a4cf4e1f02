#include "darknet/keys.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>

#include "base/text.h"
#include "darknet/numbers.h"
#include "darknet/text_file.h"

namespace detector::darknet {
namespace {

constexpr double kLargestReal = 1e30;
constexpr std::size_t kMaxListLength = 4096;

/// What the author meant, if a comment follows.
std::string_view before_comment(std::string_view value) {
  return trim(value.substr(0, std::min(value.find_first_of("#;"), value.find("//"))));
}

std::string as_written(const Entry& entry) { return quote(entry.key + "=" + entry.value); }

}  // namespace

bool is_one_of(std::string_view word, std::string_view words) {
  while (!words.empty()) {
    const std::size_t end = std::min(words.find(' '), words.size());
    if (words.substr(0, end) == word) return true;
    words.remove_prefix(std::min(end + 1, words.size()));
  }
  return false;
}

Keys::Keys(const Section& section, std::string subject, Warnings& warnings)
    : section_(section), prefix_(std::move(subject)), warnings_(warnings) {
  if (!prefix_.empty()) prefix_ += ": ";
}

const Entry* Keys::find(std::string_view key) {
  const bool first_time = std::find(asked_.begin(), asked_.end(), key) == asked_.end();
  if (first_time) asked_.emplace_back(key);
  const Entry* found = nullptr;
  std::string_view value;
  for (const Entry& entry : section_.entries) {
    if (entry.key != key) continue;
    if (entry.value.empty()) {
      if (first_time) warn(entry.line, concat(key, " has no value, so the line is ignored"), "give it one");
    } else if (found == nullptr) {
      found = &entry;
      value = before_comment(entry.value);
    } else if (first_time && before_comment(entry.value) != value) {
      warn(entry.line, concat(key, " is set again, and as in Darknet the first (line ", found->line, ") counts"),
           "remove one of them");
    }
  }
  return found;
}

double Keys::number(const Entry& entry, std::string_view written, Numeric kind, double low, double high) {
  const std::string text = without_blanks(written);
  const Number read = kind == Numeric::integer ? leading_integer(text) : leading_real(text);
  const Number meant = leading_real(written);
  const bool misread = written.empty() || meant.length != written.size() || meant.value != read.value;
  const bool in_range = read.value >= low && read.value <= high;
  if (misread) {
    const std::string cause = concat("as in Darknet, ", quote(written), " in ", entry.key, " is read as ", read.value);
    const char* remedy = text.size() != written.size() ? "put a comma between numbers, and # before a comment"
                         : kind == Numeric::integer    ? "write a plain whole number"
                                                       : "write a plain number, with a point for decimals";
    if (!in_range) fail(entry.line, cause + ", which is out of range", remedy);
    warn(entry.line, cause, remedy);
  }
  if (!in_range) {
    fail(entry.line, concat(as_written(entry), " is out of range"),
         kind == Numeric::real ? "use a smaller number"
                               : concat("use a number from ", fixed(low, 0), " to ", fixed(high, 0)));
  }
  return read.value;
}

std::optional<double> Keys::scalar(std::string_view key, Numeric kind, double low, double high) {
  const Entry* entry = find(key);
  if (entry == nullptr) return std::nullopt;
  return number(*entry, before_comment(entry->value), kind, low, high);
}

std::vector<double> Keys::list(std::string_view key, Numeric kind, double low, double high) {
  const Entry* entry = find(key);
  std::vector<double> values;
  for (std::string_view rest = entry == nullptr ? "" : before_comment(entry->value); !rest.empty();) {
    if (values.size() >= kMaxListLength) {
      fail(entry->line, concat(key, " lists more numbers than the limit of ", kMaxListLength), "list fewer");
    }
    const std::size_t end = std::min(rest.find(','), rest.size());
    values.push_back(number(*entry, trim(rest.substr(0, end)), kind, low, high));
    // Darknet counts the nothing after a last comma as a 0: a further anchor value, but also a further layer.
    if (end + 1 == rest.size() && kind == Numeric::integer) values.push_back(number(*entry, "", kind, low, high));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return values;
}

std::optional<int> Keys::integer(std::string_view key, int low, int high) {
  const std::optional<double> value = scalar(key, Numeric::integer, low, high);
  if (!value) return std::nullopt;
  return static_cast<int>(*value);
}

int Keys::integer(std::string_view key, int fallback, int low, int high) {
  return integer(key, low, high).value_or(fallback);
}

int Keys::required_integer(std::string_view key, int low, int high) {
  const std::optional<int> value = integer(key, low, high);
  if (!value) fail_as_missing(key);
  return *value;
}

bool Keys::flag(std::string_view key) {
  return integer(key, 0, std::numeric_limits<int>::min(), std::numeric_limits<int>::max()) != 0;
}

float Keys::real(std::string_view key, float fallback) {
  return static_cast<float>(scalar(key, Numeric::real, -kLargestReal, kLargestReal).value_or(fallback));
}

std::vector<int> Keys::integers(std::string_view key, int low, int high) {
  const std::vector<double> values = list(key, Numeric::integer, low, high);
  return {values.begin(), values.end()};
}

std::vector<float> Keys::reals(std::string_view key) {
  const std::vector<double> values = list(key, Numeric::real, -kLargestReal, kLargestReal);
  return {values.begin(), values.end()};
}

std::string Keys::word(std::string_view key, std::string_view words, std::string_view fallback,
                       std::string_view if_unknown) {
  const Entry* entry = find(key);
  if (entry == nullptr) return std::string(fallback);
  std::string value = without_blanks(entry->value);
  if (is_one_of(value, words)) return value;
  std::string meant = lower_case(without_blanks(before_comment(entry->value)));
  const bool recognised = is_one_of(meant, words);
  if (recognised && (if_unknown.empty() || meant == if_unknown)) return meant;
  const std::string choices = concat("use one of: ", words);
  if (if_unknown.empty()) fail(entry->line, concat(as_written(*entry), " is unknown"), choices);
  warn(entry->line, concat("Darknet does not know ", as_written(*entry), ", so it means ", if_unknown, " here too"),
       recognised ? concat("for ", meant, ", write just ", key, "=", meant, " on the line") : choices);
  return std::string(if_unknown);
}

void Keys::warn_of_unknown(std::string_view ignored) {
  const auto known = [&](const std::string& key) {
    return std::find(asked_.begin(), asked_.end(), key) != asked_.end() || is_one_of(key, ignored);
  };
  for (const Entry& entry : section_.entries) {
    if (known(entry.key)) continue;
    const std::string lower = lower_case(entry.key);
    warn(entry.line, concat("the key ", quote(entry.key), " is unknown here, so it is ignored"),
         known(lower) ? concat("write ", lower, " in lower case") : "check its spelling and its section");
  }
}

int Keys::line_of(std::string_view key) const {
  for (const Entry& entry : section_.entries) {
    if (entry.key == key) return entry.line;
  }
  return section_.line;
}

void Keys::warn(int line, const std::string& cause, const std::string& remedy) {
  warnings_.add(line, prefix_ + cause, remedy);
}

void Keys::fail(int line, const std::string& cause, const std::string& remedy) const {
  throw Error({warnings_.path(), line}, prefix_ + cause, remedy);
}

void Keys::fail(std::string_view key, const std::string& cause, const std::string& remedy) const {
  fail(line_of(key), cause, remedy);
}

void Keys::fail_as_missing(std::string_view key) const {
  for (const Entry& entry : section_.entries) {
    if (entry.key == key || lower_case(entry.key) != key) continue;
    fail(entry.line, concat(key, " is missing"), concat("write ", entry.key, " in lower case"));
  }
  fail(key, concat(key, " is missing"), concat("add a line ", key, "=..., or check that the file is whole"));
}

}  // namespace detector::darknet
