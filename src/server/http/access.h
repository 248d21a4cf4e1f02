// Who may use a port.
#pragma once

#include <string>
#include <string_view>

namespace detector::server {

/// Whether nobody else can own the name in a Host header. A web page can point its own name at 127.0.0.1, and may then
/// read the replies. Numbers, "localhost" and no name at all are local.
bool is_local_host(std::string_view host);

/// The key in that file, or without a file the one in DETECTOR_API_KEY, which may be none. Throws Error.
std::string read_api_key(const std::string& file);

/// Its time does not tell how much of `given` is right.
bool is_the_key(std::string_view given, std::string_view key);

}  // namespace detector::server
