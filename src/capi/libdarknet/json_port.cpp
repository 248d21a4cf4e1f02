// send_json_custom: an endless JSON array over HTTP, served from the caller's thread.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "capi/libdarknet/failure.h"
#include "darknet/yolo_v2_class.hpp"

namespace detector::shim {
namespace {

constexpr std::size_t kMaxClients = 64;
constexpr std::size_t kMaxBacklogBytes = std::size_t{4} << 20;
constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

class Client {
 public:
  explicit Client(int socket) : socket_(socket) {}
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() {
    backlog_ += "\n]";
    flush();
    close(socket_);
  }

  /// Returns whether the client is worth keeping.
  bool add(std::string_view element) {
    if (backlog_.size() > kMaxBacklogBytes) return false;
    backlog_.append(first_ ? "" : ", \n").append(element);
    first_ = false;
    return flush();
  }

 private:
  bool flush() {
    // Closing a socket with an unread request would reset it, and lose the end of the reply.
    char request[16384];
    recv(socket_, request, sizeof request, 0);
    const ssize_t sent = send(socket_, backlog_.data(), backlog_.size(), MSG_NOSIGNAL);
    if (sent > 0) backlog_.erase(0, static_cast<std::size_t>(sent));
    return sent >= 0 || errno == EAGAIN || errno == EINTR;
  }

  int socket_;
  bool first_ = true;
  std::string backlog_ =
      "HTTP/1.0 200 OK\r\nConnection: close\r\nCache-Control: no-cache, private\r\nPragma: no-cache\r\nExpires: 0\r\n"
      "Content-Type: application/json\r\n\r\n[\n";
};

class JsonPort {
 public:
  /// A port that does not open is reported once, not for every frame.
  explicit JsonPort(int port) : listener_(socket(AF_INET, SOCK_STREAM | kSocketFlags, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(static_cast<std::uint16_t>(port));
    const int reuse = 1;
    errno = EINVAL;
    if (port > 0 && port <= UINT16_MAX && setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof reuse) == 0 &&
        bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
        listen(listener_, kMaxClients) == 0) {
      return;
    }
    const int number = errno;
    warn(log_to_stderr, {}, concat("cannot serve JSON on port ", port, ": ", describe_errno(number)),
         "choose a free port from 1024 to 65535");
  }
  JsonPort(const JsonPort&) = delete;
  JsonPort& operator=(const JsonPort&) = delete;
  ~JsonPort() { close(listener_); }

  void send(std::string_view element) {
    for (int socket = 0; (socket = accept4(listener_, nullptr, nullptr, kSocketFlags)) >= 0;) {
      if (clients_.size() < kMaxClients) {
        clients_.emplace_back(socket);
      } else {
        close(socket);
      }
    }
    clients_.remove_if([&](Client& client) { return !client.add(element); });
  }

 private:
  int listener_;
  std::list<Client> clients_;
};

}  // namespace
}  // namespace detector::shim

void send_json_custom(const char* text, int port, int /*timeout*/) {
  namespace shim = detector::shim;
  static std::mutex mutex;
  static std::map<int, shim::JsonPort> ports;  // Its destructor ends each client's array.
  shim::attempt(false, [&] {
    const std::lock_guard lock(mutex);
    ports.try_emplace(port, port).first->second.send(shim::required(text, "the text"));
    return true;
  });
}
