// Closing the connections that take too long.
#pragma once

#include <sys/socket.h>

#include <map>
#include <mutex>
#include <utility>

#include "base/clock.h"

namespace detector::server {

/// libmicrohttpd's own timeout would not do: every byte renews it, so a client that dribbles stays for ever, and it
/// runs on while a request waits for the network. Any thread may call these.
class Deadlines {
 public:
  /// That long from now.
  void set(int socket, double ms) {
    const Lock lock(mutex_);
    due_ms_[socket] = clock_.ms() + ms;
  }

  /// It must come before the socket is closed.
  void clear(int socket) {
    const Lock lock(mutex_);
    due_ms_.erase(socket);
  }

  void enforce() {
    const Lock lock(mutex_);
    const double now_ms = clock_.ms();
    for (const auto& [socket, due_ms] : due_ms_) {
      if (due_ms < now_ms) shutdown(socket, SHUT_RDWR);
    }
  }

 private:
  using Lock = std::lock_guard<std::mutex>;

  Stopwatch clock_;
  std::mutex mutex_;
  std::map<int, double> due_ms_;
};

}  // namespace detector::server
