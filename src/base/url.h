// The little that downloading needs to know of an address.
#pragma once

#include <string>
#include <string_view>

namespace detector {

/// All that stands before the path, in lower case: "https://host:8443".
std::string origin_of(const std::string& url);

/// Whether the address is plain HTTP to this machine.
bool is_loopback_http(const std::string& url);

/// A path as it stands in an address. Its slashes stay.
std::string percent_encoded(std::string_view path);

}  // namespace detector
