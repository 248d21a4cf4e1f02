// The flags of the service and of demo's ports.
#include <arpa/inet.h>

#include <cmath>
#include <cstddef>

#include "base/limits.h"
#include "cli/flags/table.h"

namespace detector::cli {
namespace {

constexpr int kMaxPort = 65535;
constexpr int kMostQueued = 4000;  // Each holds a connection.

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
      {"port", "PORT", kServe, kOwn, "The port to listen on; 0 takes any (32168)",
       [](Draft& d, V v) { d.ports.port = v.integer(0, kMaxPort); }},
      {"api_key_file", "FILE", kDemo | kServe, kOwn, "Serve only clients that give the key in it (DETECTOR_API_KEY)",
       [](Draft& d, V v) { d.ports.api_key_file = v.text; }},
      {"max_body_mb", "N", kServe, kOwn, "Refuse a larger request (32)",
       [](Draft& d, V v) { d.ports.max_body_bytes = static_cast<std::size_t>(v.real(0.001, 2000) * (1 << 20)); }},
      {"max_megapixels", "N", kServe, kOwn, "Refuse a larger picture (64)",
       [](Draft& d, V v) {
         d.ports.max_pixels = static_cast<std::size_t>(std::llround(v.real(0.001, kMaxImagePixels / 1e6) * 1e6));
       }},
      {"queue", "N", kServe, kOwn, "Answer 503 while that many requests wait or run (128)",
       [](Draft& d, V v) { d.ports.queue = v.integer(1, kMostQueued); }},
      {"idle_sec", "S", kDemo | kServe, kOwn, "Close a connection that brings no whole request for that long (30)",
       [](Draft& d, V v) { d.ports.idle_ms = v.real(0.1, 86400) * 1000; }},
  };
}

}  // namespace detector::cli
