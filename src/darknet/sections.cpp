#include "darknet/sections.h"

#include <cstddef>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "darknet/text_file.h"

namespace detector::darknet {

std::vector<Section> split_sections(std::string_view text, const std::string& path) {
  constexpr std::size_t kMaxKeys = 256;
  std::vector<Section> sections(1);
  for (Lines lines(text); lines.next();) {
    const std::string_view line = lines.text();
    if (line.empty() || line[0] == '#' || line[0] == ';') continue;
    if (line[0] != '[') {
      if (sections.back().entries.size() == kMaxKeys) {
        throw Error({path, lines.number()}, concat("there are more keys in a row than the limit of ", kMaxKeys),
                    "check that it is the right file");
      }
      const std::size_t equals = line.find('=');
      const std::string_view value = equals == std::string_view::npos ? "" : trim(line.substr(equals + 1));
      sections.back().entries.push_back({without_blanks(line.substr(0, equals)), std::string(value), lines.number()});
      continue;
    }
    const std::string heading = without_blanks(line.substr(0, line.find_first_of("#;")));
    if (heading.back() != ']') {
      throw Error({path, lines.number()}, concat(quote(line), " is not a section heading"),
                  "write the name in brackets, on a line of its own");
    }
    if (sections.size() > kMaxLayers + 1) {
      throw Error({path, lines.number()}, concat("there are more layers than the limit of ", kMaxLayers),
                  "check that it is the right file");
    }
    sections.push_back({lower_case(heading.substr(1, heading.size() - 2)), lines.number(), {}});
  }
  return sections;
}

Warnings::Warnings(std::string path, LogSink log) : path_(std::move(path)), log_(std::move(log)) {}

void Warnings::add(int line, const std::string& cause, const std::string& remedy) {
  constexpr int kMostShown = 20;
  if (count_ < kMostShown) warn(log_, {path_, line}, cause, remedy);
  if (count_ == kMostShown) warn(log_, {path_, line}, "further warnings about this file are left out", "");
  ++count_;
}

}  // namespace detector::darknet
