// A client on loopback that shows every byte.
#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <thread>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/text.h"
#include "support/support.h"

namespace detector::test {

class Client {
 public:
  /// With no `path` it asks for nothing.
  explicit Client(int port, const std::string& path = "/", const std::string& headers = "Host: localhost\r\n")
      : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(static_cast<std::uint16_t>(port));
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    const timeval patience = {60, 0};
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    EXPECT_EQ(connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    if (!path.empty()) say(concat("GET ", path, " HTTP/1.1\r\n", headers, "\r\n"));
  }

  /// Returns whether the connection took it.
  bool say(const std::string& bytes) const {
    return send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) == static_cast<ssize_t>(bytes.size());
  }

  void stop_sending() const { shutdown(socket_.get(), SHUT_WR); }

  /// Takes all up to and including `end`, or up to the close if that is empty.
  std::string read(const std::string& end = "") {
    for (std::size_t seen = 0;;) {
      const std::size_t at = end.empty() ? std::string::npos : unread_.find(end, seen);
      seen = unread_.size() - std::min(unread_.size(), end.size());
      if (at != std::string::npos) return take(at + end.size());
      if (!receive()) return take(unread_.size());
    }
  }

  std::string head() { return read("\r\n\r\n"); }

  /// One whose length is announced, with its head.
  std::string reply() {
    const std::string start = head();
    const std::size_t length = start.find("Content-Length: ");
    return length == std::string::npos ? start : start + take(std::stoul(start.substr(length + 16)));
  }

  std::string take(std::size_t size) {
    while (unread_.size() < size && receive()) continue;
    std::string taken = unread_.substr(0, size);
    unread_.erase(0, size);
    return taken;
  }

 private:
  bool receive() {
    char bytes[65536];
    const ssize_t count = recv(socket_.get(), bytes, sizeof bytes, 0);
    if (count > 0) unread_.append(bytes, static_cast<std::size_t>(count));
    EXPECT_FALSE(count < 0 && errno == EAGAIN) << "the server neither sent nor closed";
    return count > 0;
  }

  Descriptor socket_;
  std::string unread_;
};

template <class Condition>
bool eventually(const Condition& condition) {
  for (const Stopwatch watch; watch.ms() < 60'000; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    if (condition()) return true;
  }
  return false;
}

}  // namespace detector::test
