// What the user chooses about the ports.
#pragma once

#include <cstddef>
#include <string>

#include "server/http/http_server.h"

namespace detector::server {

struct PortOptions {
  std::string bind = "127.0.0.1";  ///< An IPv4 or IPv6 address in numbers, without brackets.
  std::string api_key_file;
  double idle_ms = 30'000;

  // demo
  int json_port = -1;  ///< -1 is no server, and 0 any free port.
  int mjpeg_port = -1;

  // serve
  int port = 32168;  ///< CodeProject.AI's, where its clients look by default.
  std::size_t max_body_bytes = std::size_t{32} << 20;
  std::size_t max_pixels = 64'000'000;
  int queue = 128;  ///< The most requests that wait or run.
};

/// What all ports have in common. It reads the API key, and warns of an open address without one. Throws Error.
HttpOptions http_options(const PortOptions& options, const LogSink& log);

}  // namespace detector::server
