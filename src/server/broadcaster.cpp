#include "server/broadcaster.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <new>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "server/http.h"

namespace detector::server {
namespace {

constexpr int kTickMs = 100;
constexpr double kFarewellMs = 1000;

bool would_block() { return errno == EAGAIN || errno == EINTR; }

void set_option(const Descriptor& socket, int level, int name, int value) {
  setsockopt(socket.get(), level, name, &value, sizeof value);
}

void turn_away(const Descriptor& socket) {
  const std::string reply =
      whole_reply("503 Service Unavailable", "text/plain",
                  concat("This port has its limit of ", kMaxClients, " clients; close one and try again.\n"));
  char request[kLongestRequestLine];  // Closing a socket with unread bytes resets it, which can lose the reply.
  recv(socket.get(), request, sizeof request, 0);
  send(socket.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
}

Reply refusal() {
  return {whole_reply("403 Forbidden", "text/plain",
                      "This port serves only its own machine. Call that localhost or 127.0.0.1, in a proxy's Host "
                      "header too, or start detector with -bind.\n"),
          std::nullopt};
}

}  // namespace

struct Broadcaster::Client {
  // Under the mutex.
  std::optional<std::size_t> channel;
  std::deque<std::shared_ptr<const std::string>> waiting;
  std::size_t waiting_bytes = 0;
  bool overrun = false;

  // The broadcaster's thread's own.
  Descriptor socket;
  short events = POLLIN;  // What the last poll found.
  std::string request;
  Host host = Host::not_yet_known;
  bool answered = false;
  bool mute = false;  // It has closed its sending half, as netcat does.
  std::string sending;
  std::size_t sent = 0;
  bool first = true;
  bool complete = false;  // Nothing follows `sending`.
  bool shut = false;      // All is sent, and the client is left to close first, so that no reset overtakes it.
  Stopwatch idle;
};

Broadcaster::Broadcaster(const std::string& address, int port, Protocol protocol)
    : protocol_(std::move(protocol)),
      listener_(listen_on(address, port)),
      alarm_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
  if (!alarm_.valid()) throw Error({listener_.url}, "cannot serve: " + describe_errno(errno), "raise ulimit -n");
  thread_ = std::thread([this] { serve(); });
}

Broadcaster::~Broadcaster() {
  closing_ = true;
  wake();
  thread_.join();
}

bool Broadcaster::has_clients(std::size_t channel) const {
  const Lock lock(mutex_);
  return std::any_of(clients_.begin(), clients_.end(), [&](const Client& client) { return client.channel == channel; });
}

void Broadcaster::publish(std::size_t channel, const std::shared_ptr<const std::string>& message) {
  bool news = false;
  {
    const Lock lock(mutex_);
    for (Client& client : clients_) {
      if (client.channel != channel || client.overrun) continue;
      client.overrun = !protocol_.skips && client.waiting_bytes > protocol_.most_behind_bytes;
      news = news || client.waiting.empty() || client.overrun;
      if (protocol_.skips) {
        client.waiting.clear();
        client.waiting_bytes = 0;
      }
      client.waiting.push_back(message);
      client.waiting_bytes += message->size();
    }
  }
  if (news) wake();
}

void Broadcaster::wake() const { eventfd_write(alarm_.get(), 1); }

void Broadcaster::serve() {
  std::optional<Stopwatch> farewell;
  while (!farewell || (!clients_.empty() && farewell->ms() < kFarewellMs)) {
    if (closing_ && !farewell) farewell.emplace();
    try {
      for (auto client = clients_.begin(); client != clients_.end();) {
        const auto current = client++;
        if (attend(*current)) continue;
        std::list<Client> leaving;
        const Lock lock(mutex_);
        leaving.splice(leaving.end(), clients_, current);
      }
      if (!farewell || !clients_.empty()) wait_for_work(!farewell && accept_clients());
    } catch (const std::bad_alloc&) {  // Detection matters more than its audience.
      const Lock lock(mutex_);
      clients_.clear();
    }
  }
  const Lock lock(mutex_);
  clients_.clear();
}

void Broadcaster::wait_for_work(bool accepting) {
  std::vector<pollfd> watched = {{alarm_.get(), POLLIN, 0}, {accepting ? listener_.socket.get() : -1, POLLIN, 0}};
  int wait_ms = kTickMs;
  for (const Client& client : clients_) {
    const int events = (client.mute ? 0 : POLLIN) | (client.sent < client.sending.size() ? POLLOUT : 0);
    watched.push_back({client.socket.get(), static_cast<short>(events), 0});
    if (!client.answered && protocol_.request_ms == 0) wait_ms = 0;
  }
  poll(watched.data(), watched.size(), wait_ms);
  eventfd_t rings = 0;
  if (watched[0].revents != 0) eventfd_read(alarm_.get(), &rings);
  std::size_t at = 2;
  for (Client& client : clients_) client.events = watched[at++].revents;
}

// Returns false if the process is out of descriptors, in which case polling the port would spin.
bool Broadcaster::accept_clients() {
  for (std::size_t taken = 0; taken < kMaxClients; ++taken) {
    Descriptor socket(accept4(listener_.socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket.valid()) return would_block();
    if (clients_.size() >= kMaxClients) {
      turn_away(socket);
      continue;
    }
    constexpr int kFewPictures = 128 << 10;  // The kernel would otherwise keep minutes of old ones for a slow client.
    if (protocol_.skips) set_option(socket, SOL_SOCKET, SO_SNDBUF, kFewPictures);
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    // These find a client that has gone while there is nothing to send.
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
    const Lock lock(mutex_);
    clients_.emplace_back().socket = std::move(socket);
  }
  return true;
}

bool Broadcaster::is_unwelcome(const Client& client) const {
  return listener_.loopback && client.host == Host::foreign;
}

// Each of these returns whether the client stays.
bool Broadcaster::attend(Client& client) {
  if ((client.events & POLLERR) != 0 || !listen_to(client)) return false;
  if (client.shut) return !client.mute && client.idle.ms() < kFarewellMs;
  if ((client.events & POLLHUP) != 0) return false;
  return client.answered ? send_to(client) : !closing_;
}

bool Broadcaster::listen_to(Client& client) {
  if ((client.events & POLLIN) != 0 && !client.mute) {
    char bytes[kLongestRequestLine];
    const ssize_t count = recv(client.socket.get(), bytes, sizeof bytes, 0);
    if (count < 0 && !would_block()) return false;
    client.mute = count == 0;
    if (count > 0 && client.host == Host::not_yet_known) {
      client.request.append(bytes, static_cast<std::size_t>(count));
      client.host = requested_host(client.request);
      if (client.answered && is_unwelcome(client)) return false;  // It was taken for one that asks for nothing.
    }
  }
  if (client.answered) return true;
  if (client.host == Host::not_yet_known && !client.mute && client.idle.ms() < protocol_.request_ms) return true;
  Reply reply = is_unwelcome(client) ? refusal() : protocol_.answer(requested_path(client.request).value_or("/"));
  client.answered = true;
  client.sending = std::move(reply.opening);
  client.complete = !reply.channel;
  client.idle = Stopwatch();
  const Lock lock(mutex_);
  client.channel = reply.channel;
  return true;
}

bool Broadcaster::send_to(Client& client) {
  for (bool refilled = false;; refilled = true) {
    if (client.sent < client.sending.size()) {
      const ssize_t count =
          send(client.socket.get(), &client.sending[client.sent], client.sending.size() - client.sent, MSG_NOSIGNAL);
      if (count < 0 && !would_block()) return false;
      if (count > 0) client.idle = Stopwatch();
      if (count > 0) client.sent += static_cast<std::size_t>(count);
    }
    const bool busy = client.sent < client.sending.size();
    if (!busy && client.complete) {
      shutdown(client.socket.get(), SHUT_WR);
      client.shut = true;
      return !client.mute;
    }
    // One refill a round, so that no client keeps the thread to itself.
    std::deque<std::shared_ptr<const std::string>> messages;
    const bool last = closing_;
    {
      const Lock lock(mutex_);
      if (client.overrun) return false;
      if (busy) return client.idle.ms() < protocol_.most_stalled_ms;
      if (refilled) return true;
      messages.swap(client.waiting);
      client.waiting_bytes = 0;
    }
    client.sending.clear();
    client.sent = 0;
    client.idle = Stopwatch();
    for (const auto& message : messages) {
      if (!std::exchange(client.first, false)) client.sending += protocol_.separator;
      client.sending += *message;
    }
    if (last) client.sending += protocol_.ending;
    client.complete = last;
  }
}

}  // namespace detector::server
