// The flags of the service and of demo's ports.
#include <arpa/inet.h>

#include "cli/flags/table.h"

namespace detector::cli {
namespace {

constexpr int kMaxPort = 65535;

void set_bind(Draft& draft, const FlagValue& value) {
  std::string address = lower_case(value.text) == "localhost" ? "127.0.0.1" : value.text;
  if (address.front() == '[' && address.back() == ']') address = address.substr(1, address.size() - 2);
  in6_addr parsed{};
  if (inet_pton(AF_INET, address.c_str(), &parsed) != 1 && inet_pton(AF_INET6, address.c_str(), &parsed) != 1) {
    value.reject("an address of this machine in numbers, without a port, or 0.0.0.0 for all of them");
  }
  draft.ports.bind = address;
}

}  // namespace

std::vector<Flag> port_flags() {
  return {
      {"json_port", "PORT", kDemo, kDarknet, "Serve the boxes as JSON",
       [](Draft& d, V v) { d.ports.json_port = v.integer(-1, kMaxPort); }},
      {"mjpeg_port", "PORT", kDemo, kDarknet, "Serve the drawn frames as MJPEG, and a page at /view",
       [](Draft& d, V v) { d.ports.mjpeg_port = v.integer(-1, kMaxPort); }},
      {"bind", "ADDRESS", kDemo | kServe, kOwn, "Where the ports listen (127.0.0.1: this machine only)", set_bind},
  };
}

}  // namespace detector::cli
