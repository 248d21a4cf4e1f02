#include "server/http.h"

#include "base/text.h"
#include "darknet/text_file.h"

namespace detector::server {
namespace {

std::string head(std::string_view status, std::string_view content_type) {
  return concat("HTTP/1.0 ", status,
                "\r\nConnection: close\r\nCache-Control: no-cache, private\r\nPragma: no-cache\r\nExpires: 0\r\n"
                "Content-Type: ",
                content_type, "\r\n");
}

bool is_local(std::string_view host) {
  if (host.empty() || host.front() == '[') return true;
  const std::string name = "." + lower_case(host.substr(0, host.find(':')));
  return name.find_first_not_of("0123456789.") == std::string::npos || name.substr(name.rfind('.')) == ".localhost";
}

}  // namespace

std::optional<std::string> requested_path(std::string_view received) {
  const std::size_t end = received.find('\n');
  if (end == std::string_view::npos && received.size() < kLongestRequestLine) return std::nullopt;
  const std::string_view line = received.substr(0, end);
  const std::string_view target = line.substr(line.find(' ') + 1);
  if (target.empty() || target.front() != '/') return "/";
  return std::string(target.substr(0, target.find_first_of(" ?#\r")));
}

Host requested_host(std::string_view received) {
  constexpr std::string_view kKey = "host:";
  std::size_t start = 0;
  for (std::size_t end = received.find('\n'); end != std::string_view::npos; end = received.find('\n', start)) {
    const std::string_view line = darknet::trim(received.substr(start, end - start));
    if (start == 0 ? line.find(" HTTP/") == std::string_view::npos : line.empty()) return Host::local;
    if (lower_case(line.substr(0, kKey.size())) == kKey)
      return is_local(darknet::trim(line.substr(kKey.size()))) ? Host::local : Host::foreign;
    start = end + 1;
  }
  return received.size() < kLongestRequestHead ? Host::not_yet_known : Host::foreign;
}

std::string stream_head(std::string_view content_type) { return head("200 OK", content_type) + "\r\n"; }

std::string whole_reply(std::string_view status, std::string_view content_type, std::string_view body,
                        std::string_view more_headers) {
  return concat(head(status, content_type), "X-Content-Type-Options: nosniff\r\n", more_headers,
                "Content-Length: ", body.size(), "\r\n\r\n", body);
}

}  // namespace detector::server
