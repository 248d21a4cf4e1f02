// Darknet's -json_port and send_json_custom.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>

#include "server/broadcast.h"
#include "server/http/http_server.h"

namespace detector::server {

/// Each client gets one JSON array, of the frames from when it joins. The array ends when the port is destroyed.
class JsonPort {
 public:
  /// Throws Error.
  explicit JsonPort(const HttpOptions& options, std::size_t most_behind_bytes = Framing().most_behind_bytes)
      : broadcast_({"application/json", "[\n", ", \n", "\n]", false, most_behind_bytes}),
        server_(start_http_server(options, {[this](const Request& request) { return broadcast_.join(request, 0); }})) {}
  JsonPort(const JsonPort&) = delete;
  JsonPort& operator=(const JsonPort&) = delete;
  ~JsonPort() { broadcast_.close(); }

  const HttpServer& server() const { return *server_; }
  bool has_clients() const { return broadcast_.has_clients(0); }
  void send(std::string frame) { broadcast_.publish(0, std::make_shared<const std::string>(std::move(frame))); }

 private:
  Broadcast broadcast_;
  std::unique_ptr<HttpServer> server_;
};

}  // namespace detector::server
