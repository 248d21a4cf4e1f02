// Letting clients in and seeing them out: the two things that libmicrohttpd cannot do as we need them.
#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <list>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "base/descriptor.h"

namespace detector::server {

/// Marks the request that is made on behalf of a client that has made none.
inline constexpr const char* kUnaskedHeader = "X-Detector-Unasked";

class Doorman {
 public:
  struct Duties {
    std::function<void(Descriptor)> hand_over;  ///< To the HTTP server.
    std::function<void()> tick;                 ///< Ten times a second or more.
    /// Darknet's ports also stream to a client that sends no request, as netcat does. With a number here, one that has
    /// sent none after that long gets the reply to "GET /", from when it connected.
    double unasked_after_ms = 0;
  };

  Doorman(Descriptor listener, Duties duties);
  Doorman(const Doorman&) = delete;
  Doorman& operator=(const Doorman&) = delete;
  ~Doorman();

  /// Lets in those who have connected, and closes the port. Nothing is handed over once it returns.
  void close_port();

  /// As for HttpServer. Not after `close_port`.
  void await_newcomers() const;

  /// Reads and drops what the client still sends, for a few seconds. To close a socket that has unread bytes resets it,
  /// and the client would then see that in place of its reply. Any thread may call it.
  void see_out(Descriptor client);

 private:
  struct Leaver {
    Descriptor socket;
    Stopwatch since;
  };

  void work();
  bool let_in();
  void attend(Descriptor client);
  void relay(int reply, int client) const;

  const Duties duties_;
  const Descriptor bell_;
  Descriptor listener_;
  std::atomic<bool> closing_{false};
  std::promise<void> closed_;
  std::atomic<int> undecided_{0};  // Clients that may yet be handed over.
  Stopwatch clock_;
  std::atomic<double> last_arrival_ms_{-1e9};
  std::atomic<bool> done_{false};
  std::mutex mutex_;
  std::list<Leaver> arriving_leavers_;
  std::list<std::future<void>> attendants_;
  std::thread thread_;
};

}  // namespace detector::server
