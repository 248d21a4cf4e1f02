#include "base/url.h"

#include <arpa/inet.h>

#include "base/text.h"

namespace detector {

std::string origin_of(const std::string& url) {
  const std::size_t scheme = url.find("://");
  return scheme == std::string::npos ? "" : lower_case(url.substr(0, url.find_first_of("/?#", scheme + 3)));
}

bool is_loopback_http(const std::string& url) {
  constexpr std::string_view kScheme = "http://";
  std::string host = origin_of(url);
  if (host.rfind(kScheme, 0) != 0) return false;
  host.erase(0, kScheme.size());
  const std::size_t before_port = host.find_last_not_of("0123456789");
  if (before_port != std::string::npos && host[before_port] == ':') host.erase(before_port);
  in_addr address{};
  if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET;
  return host == "localhost" || host == "[::1]";
}

std::string percent_encoded(std::string_view path) {
  constexpr std::string_view kPlain = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~/";
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string text;
  for (const char letter : path) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = kPlain.find(letter) != std::string_view::npos;
    text += plain ? std::string{letter} : std::string{'%', kDigits[byte >> 4], kDigits[byte & 15]};
  }
  return text;
}

}  // namespace detector
