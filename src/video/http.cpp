#include "video/http.h"

#include "base/text.h"

namespace detector::video {
namespace {

std::string head(std::string_view status, std::string_view content_type) {
  return concat("HTTP/1.0 ", status,
                "\r\nConnection: close\r\nCache-Control: no-cache, private\r\nPragma: no-cache\r\nExpires: 0\r\n"
                "Content-Type: ",
                content_type, "\r\n");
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

std::string stream_head(std::string_view content_type) { return head("200 OK", content_type) + "\r\n"; }

std::string whole_reply(std::string_view status, std::string_view content_type, std::string_view body,
                        std::string_view more_headers) {
  return concat(head(status, content_type), "X-Content-Type-Options: nosniff\r\n", more_headers,
                "Content-Length: ", body.size(), "\r\n\r\n", body);
}

}  // namespace detector::video
