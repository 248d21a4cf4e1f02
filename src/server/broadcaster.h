// Sends a stream of messages to the clients of a port, from one thread that never waits for any of them.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "server/socket.h"

namespace detector::server {

inline constexpr std::size_t kMaxClients = 64;

struct Reply {
  std::string opening;
  std::optional<std::size_t> channel;  ///< Whose messages follow. Without one, the opening is all.
};

struct Protocol {
  /// Called on the broadcaster's thread. A client that asks for nothing is taken to want "/".
  std::function<Reply(const std::string& path)> answer;
  double request_ms = 0;  ///< How long to wait for a client to ask.
  std::string separator;  ///< Between two messages.
  std::string ending;     ///< At shutdown.
  /// Whether a client that is behind skips to the newest message. If not, it is dropped once `most_behind_bytes` wait.
  bool skips = false;
  std::size_t most_behind_bytes = std::size_t{1} << 20;
  double most_stalled_ms = 10'000;  ///< A client that takes nothing for that long is dropped.
};

/// Any thread may call it.
class Broadcaster {
 public:
  /// Throws Error.
  Broadcaster(const std::string& address, int port, Protocol protocol);
  Broadcaster(const Broadcaster&) = delete;
  Broadcaster& operator=(const Broadcaster&) = delete;
  /// Gives the clients a second to take the rest.
  ~Broadcaster();

  const Listener& listener() const { return listener_; }

  bool has_clients(std::size_t channel) const;
  void publish(std::size_t channel, const std::shared_ptr<const std::string>& message);

 private:
  struct Client;
  using Lock = std::lock_guard<std::mutex>;

  void wake() const;
  void serve();
  void wait_for_work(bool accepting);
  bool accept_clients();
  bool is_unwelcome(const Client& client) const;
  bool attend(Client& client);
  bool listen_to(Client& client);
  bool send_to(Client& client);

  const Protocol protocol_;
  const Listener listener_;
  const Descriptor alarm_;
  mutable std::mutex mutex_;  // It is never held over a system call.
  std::list<Client> clients_;
  std::atomic<bool> closing_{false};
  std::thread thread_;
};

}  // namespace detector::server
