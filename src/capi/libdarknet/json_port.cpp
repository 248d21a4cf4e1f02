// send_json_custom: an endless JSON array over HTTP.
#include "server/json_port.h"

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "base/text.h"
#include "capi/libdarknet/failure.h"
#include "darknet/darknet.h"
#include "server/options.h"

namespace detector::shim {
namespace {

class JsonPorts {
 public:
  JsonPorts() = default;
  JsonPorts(const JsonPorts&) = delete;
  JsonPorts& operator=(const JsonPorts&) = delete;

  ~JsonPorts() { close(); }

  /// Ends each client's array.
  void close() {
    const std::lock_guard lock(mutex_);
    for (auto& [number, port] : ports_) {
      if (port.owner != getpid()) std::ignore = port.server.release();  // A forked child has no threads to wait for.
    }
    ports_.clear();
  }

  /// A port that does not open is reported once, not for every frame.
  void send(int number, const char* text) {
    const std::lock_guard lock(mutex_);
    const auto [place, fresh] = ports_.try_emplace(number);
    std::unique_ptr<server::JsonPort>& port = place->second.server;
    if (fresh) port = open(number);
    if (!port) return;
    if (place->second.owner != getpid()) {
      std::ignore = port.release();
      throw Error(concat("port ", number, " belongs to the process that opened it"),
                  "call send_json_custom only after the fork, or use another port");
    }
    port->server().await_newcomers();  // As in Darknet, whoever has connected before this call gets its frame.
    port->send(text);
  }

 private:
  struct Port {
    std::unique_ptr<server::JsonPort> server;
    pid_t owner = getpid();
  };

  static std::unique_ptr<server::JsonPort> open(int number) {
    constexpr std::size_t kMostBehindBytes = std::size_t{4} << 20;
    if (number < 1 || number > UINT16_MAX)
      throw Error(concat("cannot serve JSON on port ", number), "choose a free port from 1024 to 65535");
    server::HttpOptions options = server::http_options({}, log_to_stderr);
    options.port = number;
    options.unasked_after_ms = server::kUnaskedAfterMs;
    return std::make_unique<server::JsonPort>(options, kMostBehindBytes);
  }

  std::mutex mutex_;
  std::map<int, Port> ports_;
};

JsonPorts& json_ports() {
  static JsonPorts ports;
  return ports;
}

}  // namespace
}  // namespace detector::shim

void send_json_custom(const char* text, int port, int /*timeout*/) {
  namespace shim = detector::shim;
  shim::attempt(false, [&] {
    shim::json_ports().send(port, shim::required(text, "the text"));
    return true;
  });
}

void delete_json_sender() { detector::shim::json_ports().close(); }
