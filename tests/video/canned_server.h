// A web server on loopback that says exactly what a test wants, which no sound one would.
#pragma once

#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <functional>
#include <list>
#include <string>
#include <thread>
#include <utility>

#include "base/text.h"
#include "server/http/socket.h"

namespace detector::test {

inline std::string unsized_reply(const std::string& type, const std::string& body) {
  return concat("HTTP/1.0 200 OK\r\nContent-Type: ", type, "\r\n\r\n", body);
}

inline std::string sized_reply(const std::string& type, const std::string& body) {
  return unsized_reply(concat(type, "\r\nContent-Length: ", body.size()), body);
}

class CannedServer {
 public:
  /// Gives the bytes to send for a path, after which the connection closes.
  using Answer = std::function<std::string(const std::string& path)>;

  explicit CannedServer(Answer answer) : answer_(std::move(answer)), thread_([this] { serve(); }) {}
  CannedServer(const CannedServer&) = delete;
  CannedServer& operator=(const CannedServer&) = delete;
  ~CannedServer() {
    done_ = true;
    thread_.join();
  }

  const std::string& url() const { return listener_.url; }

 private:
  void serve() {
    std::list<std::thread> clients;
    while (!done_) {
      pollfd watched = {listener_.socket.get(), POLLIN, 0};
      poll(&watched, 1, 20);
      Descriptor client(accept4(watched.fd, nullptr, nullptr, SOCK_CLOEXEC));
      if (client.valid()) clients.emplace_back(&CannedServer::reply_to, this, std::move(client));
    }
    for (std::thread& client : clients) client.join();
  }

  void reply_to(const Descriptor& client) const {
    std::string head;
    for (char byte = 0; head.find("\r\n\r\n") == std::string::npos && recv(client.get(), &byte, 1, 0) == 1;)
      head += byte;
    const std::size_t start = head.find(' ') + 1;
    const std::string reply = answer_(head.substr(start, head.find_first_of(" ?", start) - start));
    send(client.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
  }

  const Answer answer_;
  const server::Listener listener_ = server::listen_on("127.0.0.1", 0);
  std::atomic<bool> done_{false};
  std::thread thread_;
};

}  // namespace detector::test
