// Listening for TCP clients.
#pragma once

#include <string>

#include "base/descriptor.h"

namespace detector::server {

struct Listener {
  Descriptor socket;  ///< It does not block.
  int port = 0;
  std::string url;  ///< "http://127.0.0.1:8090"
  bool loopback = false;
};

bool is_loopback(const std::string& address);

/// `address` is IPv4 or IPv6, in numbers. A `port` of 0 takes any that is free. Throws Error.
Listener listen_on(const std::string& address, int port);

}  // namespace detector::server
