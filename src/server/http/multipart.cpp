#include "server/http/multipart.h"

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string>

#include "base/text.h"
#include "darknet/text_file.h"

namespace detector::server {
namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::size_t kMostHeadBytes = 4096;

/// Of a header's value such as `form-data; name="a"; filename=b`. Empty if it is absent.
std::string_view attribute(std::string_view header, std::string_view wanted) {
  for (std::size_t at = header.find(';'); at != kNone; at = header.find(';')) {
    header.remove_prefix(at + 1);
    const std::size_t equals = header.find_first_of("=;");
    if (equals == kNone || header[equals] == ';') continue;
    const std::string name = lower_case(darknet::trim(header.substr(0, equals)));
    header = darknet::trim(header.substr(equals + 1));
    const bool quoted = header.substr(0, 1) == "\"";
    header.remove_prefix(quoted ? 1 : 0);
    const std::string_view value = header.substr(0, header.find(quoted ? '"' : ';'));
    if (name == wanted) return darknet::trim(value);
    header.remove_prefix(value.size());
  }
  return "";
}

std::string_view field_name(std::string_view head) {
  const std::size_t start = lower_case(head).find("\r\ncontent-disposition:");
  return start == kNone ? "" : attribute(head.substr(start, head.find("\r\n", start + 2) - start), "name");
}

// Unlike string_view::find, it takes linear time whatever the bytes.
std::size_t find(std::string_view text, std::string_view part) {
  const void* found = memmem(text.data(), text.size(), part.data(), part.size());
  return found == nullptr ? kNone : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

}  // namespace

bool read_multipart(std::string_view content_type, std::string_view body, const FieldSink& take) {
  const std::string_view boundary = attribute(content_type, "boundary");
  const std::string delimiter = concat("\r\n--", boundary);
  const std::size_t first = find(body, std::string_view(delimiter).substr(2));
  if (boundary.empty() || first == kNone) return false;
  for (body.remove_prefix(first + delimiter.size() - 2); body.substr(0, 2) != "--";) {
    const std::size_t end = find(body, delimiter);
    if (end == kNone) return false;
    // With the delimiter's line break, which in a part without a value may be the one that ends the head.
    const std::size_t head = body.substr(0, std::min(end + 2, kMostHeadBytes)).find("\r\n\r\n");
    if (head == kNone) return false;
    take(field_name(body.substr(0, head)), body.substr(0, end).substr(std::min(head + 4, end)));
    body.remove_prefix(end + delimiter.size());
  }
  return true;
}

}  // namespace detector::server
