// Sends messages to the clients of a stream, and never waits for any of them.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "server/http/message.h"
#include "server/http/peer.h"

namespace detector::server {

inline constexpr std::size_t kMaxClients = 64;

/// For HttpOptions, on Darknet's ports.
inline constexpr double kUnaskedAfterMs = 4000;

struct Framing {
  std::string type;
  std::string opening;
  std::string separator;  ///< Between two messages.
  std::string ending;     ///< At `close`.
  /// Whether a client that is behind skips to the newest message. If not, it is dropped once `most_behind_bytes` wait.
  bool skips = false;
  std::size_t most_behind_bytes = std::size_t{1} << 20;
  double most_stalled_ms = kMostStalledMs;
};

/// Any thread may call it. It must outlive its server.
class Broadcast {
 public:
  explicit Broadcast(Framing framing) : framing_(std::move(framing)) {}

  /// The reply that carries the channel's messages from now on. Throws Refusal if the port is full.
  Reply join(const Request& request, std::size_t channel);

  bool has_clients(std::size_t channel) const;
  void publish(std::size_t channel, const std::shared_ptr<const std::string>& message);

  /// Each stream ends once it has sent what waits.
  void close();

 private:
  class Client;
  using Lock = std::unique_lock<std::mutex>;

  const Framing framing_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Client*> clients_;  // One that is dropped leaves at once, though its connection may last a little.
  bool closed_ = false;
};

}  // namespace detector::server
