// Closing the connections that take too long.
#pragma once

#include <sys/socket.h>

#include <algorithm>
#include <limits>
#include <map>
#include <mutex>

#include "base/clock.h"

namespace detector::server {

/// libmicrohttpd's own timeout would not do: every byte renews it, so a client that dribbles stays for ever, and it
/// runs on while a request waits for the network. Any thread may call these.
class Deadlines {
 public:
  /// That long from now.
  void set(int socket, double ms) {
    const Lock lock(mutex_);
    const double now_ms = clock_.ms();
    transfers_.try_emplace(socket, Transfer{now_ms, 0}).first->second.due_ms = now_ms + ms;
  }

  /// It must come before the socket is closed.
  void clear(int socket) {
    const Lock lock(mutex_);
    transfers_.erase(socket);
  }

  /// From now on no socket gets longer than that, however often its deadline is set, until it has been cleared.
  void hurry(double most_ms) {
    const Lock lock(mutex_);
    hurried_at_ms_ = clock_.ms();
    most_ms_ = most_ms;
  }

  void enforce() {
    const Lock lock(mutex_);
    const double now_ms = clock_.ms();
    for (const auto& [socket, transfer] : transfers_) {
      const double last_ms = std::max(transfer.start_ms, hurried_at_ms_) + most_ms_;
      if (std::min(transfer.due_ms, last_ms) < now_ms) shutdown(socket, SHUT_RDWR);
    }
  }

 private:
  using Lock = std::lock_guard<std::mutex>;

  struct Transfer {
    double start_ms;
    double due_ms;
  };

  Stopwatch clock_;
  std::mutex mutex_;
  std::map<int, Transfer> transfers_;
  double hurried_at_ms_ = 0;
  double most_ms_ = std::numeric_limits<double>::infinity();
};

}  // namespace detector::server
