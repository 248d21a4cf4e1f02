// The little of HTTP that the ports speak.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace detector::server {

/// A client has said enough with this many bytes.
inline constexpr std::size_t kLongestRequestLine = 2048;
inline constexpr std::size_t kLongestRequestHead = 8192;

/// The path that a request asks for, without its query; "/" if it is not HTTP. Empty until the first line is whole.
std::optional<std::string> requested_path(std::string_view received);

enum class Host { not_yet_known, local, foreign };

/// Whether the Host header has a name that someone else may own. A web page can point its own name at 127.0.0.1, and
/// may then read the replies. Numbers, "localhost" and a request that no browser would send are local.
Host requested_host(std::string_view received);

/// Darknet's head for a body that lasts until the connection closes.
std::string stream_head(std::string_view content_type);

/// `status` is like "200 OK". Each of `more_headers` ends in CRLF.
std::string whole_reply(std::string_view status, std::string_view content_type, std::string_view body,
                        std::string_view more_headers = "");

}  // namespace detector::server
