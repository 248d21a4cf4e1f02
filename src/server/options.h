// What the user chooses about the ports.
#pragma once

#include <string>

namespace detector::server {

struct PortOptions {
  std::string bind = "127.0.0.1";  ///< An IPv4 or IPv6 address in numbers, without brackets.
  std::string api_key_file;
  int json_port = -1;  ///< -1 is no server, and 0 any free port.
  int mjpeg_port = -1;
};

}  // namespace detector::server
