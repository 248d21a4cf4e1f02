#include "server/http/access.h"

#include <cstddef>

#include "base/environment.h"
#include "base/text.h"
#include "darknet/text_file.h"
#include "detector/error.h"

namespace detector::server {

bool is_local_host(std::string_view host) {
  if (host.empty() || host.front() == '[') return true;
  const std::string name = "." + lower_case(host.substr(0, host.find(':')));
  return name.find_first_not_of("0123456789.") == std::string::npos || name.substr(name.rfind('.')) == ".localhost";
}

std::string read_api_key(const std::string& file) {
  constexpr const char* kVariable = "DETECTOR_API_KEY";
  constexpr std::size_t kMostBytes = 4096;
  const std::string text = file.empty() ? environment(kVariable) : darknet::read_text(file, kMostBytes);
  if (file.empty() && text.empty()) return "";
  const Location at = {file.empty() ? kVariable : file};
  std::string key;
  for (darknet::Lines line(text); line.next();) {
    if (!key.empty() && !line.text().empty()) throw Error(at, "it holds more than one line", "leave only the API key");
    key += line.text();
  }
  if (key.empty()) throw Error(at, "it holds no API key", "put one there, such as from `openssl rand -hex 16`");
  return key;
}

bool is_the_key(std::string_view given, std::string_view key) {
  std::size_t difference = given.size() ^ key.size();
  for (std::size_t at = 0; at < given.size() && !key.empty(); ++at)
    difference |= static_cast<unsigned char>(given[at] ^ key[at % key.size()]);
  return difference == 0;
}

}  // namespace detector::server
