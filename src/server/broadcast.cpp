#include "server/broadcast.h"

#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <deque>
#include <string_view>
#include <utility>

#include "base/text.h"

namespace detector::server {

class Broadcast::Client final : public Stream {
 public:
  Client(Broadcast& broadcast, int socket, std::size_t channel)
      : broadcast_(broadcast),
        framing_(broadcast.framing_),
        socket_(socket),
        channel_(channel),
        stall_(socket, framing_.most_stalled_ms),
        unsent_(framing_.opening) {}
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  ~Client() override {
    const Lock lock(broadcast_.mutex_);
    broadcast_.clients_.remove(this);
  }

  std::optional<std::size_t> read(char* bytes, std::size_t most) override {
    if (has_hung_up(socket_) || stall_.stalled()) return std::nullopt;
    if (unsent_.empty() && !take_next()) return std::nullopt;
    std::size_t count = 0;
    do {
      const std::size_t copied = unsent_.copy(bytes + count, most - count);
      unsent_.remove_prefix(copied);
      count += copied;
    } while (count > 0 && count < most && take_next(false) && !unsent_.empty());
    return count;
  }

  // The caller of these holds the lock.
  std::size_t channel() const { return channel_; }

  /// Returns false if that drops the client.
  bool offer(const std::shared_ptr<const std::string>& message) {
    if (framing_.skips) {
      waiting_.clear();
      waiting_bytes_ = 0;
    }
    if (waiting_bytes_ > framing_.most_behind_bytes) return drop();
    waiting_.push_back(message);
    waiting_bytes_ += message->size();
    return true;
  }

  bool stays_in_a_crowd() { return !may_have_left(socket_) || drop(); }

 private:
  bool drop() {
    waiting_.clear();
    shutdown(socket_, SHUT_RDWR);  // Its thread may be waiting to send.
    return false;
  }

  /// Fills `unsent_` if there is anything to send. Returns false at the end.
  bool take_next(bool wait = true) {
    Lock lock(broadcast_.mutex_);
    broadcast_.changed_.wait_for(lock, std::chrono::milliseconds(wait ? 100 : 0),
                                 [&] { return !waiting_.empty() || broadcast_.closed_; });
    if (waiting_.empty()) {
      if (!broadcast_.closed_) return true;
      if (std::exchange(ended_, true)) return false;
      unsent_ = framing_.ending;
    } else if (!framing_.separator.empty() && std::exchange(needs_separator_, false)) {
      unsent_ = framing_.separator;
    } else {
      message_ = std::move(waiting_.front());
      waiting_.pop_front();
      waiting_bytes_ -= message_->size();
      unsent_ = *message_;
      needs_separator_ = true;
    }
    return true;
  }

  Broadcast& broadcast_;
  const Framing& framing_;
  const int socket_;
  const std::size_t channel_;

  // Under the lock.
  std::deque<std::shared_ptr<const std::string>> waiting_;
  std::size_t waiting_bytes_ = 0;

  // The connection's thread's own.
  StallWatch stall_;
  std::shared_ptr<const std::string> message_;
  std::string_view unsent_;
  bool needs_separator_ = false;
  bool ended_ = false;
};

Reply Broadcast::join(const Request& request, std::size_t channel) {
  auto client = std::make_unique<Client>(*this, request.socket, channel);
  const Lock lock(mutex_);
  if (clients_.size() >= kMaxClients) clients_.remove_if([](Client* each) { return !each->stays_in_a_crowd(); });
  if (clients_.size() >= kMaxClients)
    throw Refusal(503, concat("this port has its limit of ", kMaxClients, " clients"), "close one and try again");
  clients_.push_back(client.get());
  return {200, framing_.type, "", {{"Pragma", "no-cache"}, {"Expires", "0"}}, std::move(client)};
}

bool Broadcast::has_clients(std::size_t channel) const {
  const Lock lock(mutex_);
  return std::any_of(clients_.begin(), clients_.end(), [&](const Client* each) { return each->channel() == channel; });
}

void Broadcast::publish(std::size_t channel, const std::shared_ptr<const std::string>& message) {
  const Lock lock(mutex_);
  clients_.remove_if([&](Client* each) { return each->channel() == channel && !each->offer(message); });
  changed_.notify_all();
}

void Broadcast::close() {
  const Lock lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

}  // namespace detector::server
