// The one HTTP server, behind the service, demo's ports and libdarknet's.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "server/http/message.h"

namespace detector::server {

struct HttpOptions {
  std::string address = "127.0.0.1";  ///< IPv4 or IPv6, in numbers.
  int port = 0;                       ///< 0 takes any that is free.
  std::string api_key;                ///< Empty lets everyone in.
  double idle_ms = 30'000;
  int most_connections = 4096;
  std::size_t max_body_bytes = std::size_t{64} << 10;
  std::size_t most_held_bytes = std::size_t{256} << 20;  ///< Of all bodies, if four of the largest are less.
  double unasked_after_ms = 0;     ///< As for Doorman. It marks a port of Darknet's, which closes after each reply.
  double farewell_ms = 1000;       ///< The longest that closing waits for the replies that are under way.
  double last_transfer_ms = 5000;  ///< What a client then has left to send its request, or to take its reply.
};

/// Each connection has a thread, so a route may wait. On loopback it refuses a foreign Host.
class HttpServer {
 public:
  /// Stops accepting, and finishes the requests that have begun.
  virtual ~HttpServer() = default;

  /// If a client has just connected, waits a twentieth of a second, in which its request reaches the site.
  virtual void await_newcomers() const = 0;

  virtual int port() const = 0;
  /// "http://127.0.0.1:8090"
  virtual const std::string& url() const = 0;
};

/// Throws Error.
std::unique_ptr<HttpServer> start_http_server(const HttpOptions& options, Site site);

}  // namespace detector::server
