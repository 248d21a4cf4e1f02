// The values of one section, read as Darknet reads them. Where that is not what the author meant, there is a warning.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "darknet/sections.h"

namespace detector::darknet {

/// Whether `word` is one of the space-separated `words`.
bool is_one_of(std::string_view word, std::string_view words);

class Keys {
 public:
  /// `subject` opens each message, if it is not empty: "layer 3 [route]".
  Keys(const Section& section, std::string subject, Warnings& warnings);

  /// The first entry with that key, unless it has no value.
  const Entry* find(std::string_view key);

  /// A value outside `low` to `high` is an Error.
  std::optional<int> integer(std::string_view key, int low, int high);
  int integer(std::string_view key, int fallback, int low, int high);
  int required_integer(std::string_view key, int low, int high);
  bool flag(std::string_view key);
  float real(std::string_view key, float fallback);

  /// Empty if the key is absent.
  std::vector<int> integers(std::string_view key, int low, int high);
  std::vector<float> reals(std::string_view key);

  /// One of the space-separated `words`: `fallback` if the key is absent. For any other value Darknet takes
  /// `if_unknown`; where that is empty it stops, and so only case and comments are forgiven.
  std::string word(std::string_view key, std::string_view words, std::string_view fallback,
                   std::string_view if_unknown);

  /// Warns of each key that nothing has asked for and that is not among the space-separated `ignored`.
  void warn_of_unknown(std::string_view ignored);

  /// The key's line, or the section's if the key is absent.
  int line_of(std::string_view key) const;

  void warn(int line, const std::string& cause, const std::string& remedy);
  [[noreturn]] void fail(int line, const std::string& cause, const std::string& remedy) const;
  [[noreturn]] void fail(std::string_view key, const std::string& cause, const std::string& remedy) const;
  [[noreturn]] void fail_as_missing(std::string_view key) const;

 private:
  enum class Numeric { integer, real };

  double number(const Entry& entry, std::string_view written, Numeric kind, double low, double high);
  std::optional<double> scalar(std::string_view key, Numeric kind, double low, double high);
  std::vector<double> list(std::string_view key, Numeric kind, double low, double high);

  const Section& section_;
  std::string prefix_;
  Warnings& warnings_;
  std::vector<std::string> asked_;
};

}  // namespace detector::darknet
