#include "server/http/doorman.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <exception>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.h"
#include "server/http/peer.h"

namespace detector::server {
namespace {

constexpr int kTickMs = 100;
constexpr int kGlanceMs = 20;
constexpr double kMostLeavingMs = 5000;
constexpr std::size_t kMostLeavers = 256;
constexpr std::size_t kMostAttendants = 256;

bool would_block() { return errno == EAGAIN || errno == EINTR; }

void wait_for(int socket, short events, int ms) {
  pollfd watched = {socket, events, 0};
  poll(&watched, 1, ms);
}

void set_options(int client) {
  const auto set = [&](int level, int name, int value) { setsockopt(client, level, name, &value, sizeof value); };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  // These find a client that has gone while there is nothing to send.
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 30);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
}

/// Whether the head of a request waits to be read, whole.
bool has_asked(int client) {
  char bytes[8192];
  const ssize_t count = recv(client, bytes, sizeof bytes, MSG_PEEK);
  const std::string_view head(bytes, count > 0 ? static_cast<std::size_t>(count) : 0);
  const auto has = [&](const char* part) { return head.find(part) != std::string_view::npos; };
  return head.size() == sizeof bytes || (has(" HTTP/") && (has("\n\r\n") || has("\n\n")));
}

/// Returns whether more may come.
bool drop_input(int client) {
  constexpr std::size_t kMostAtOnce = std::size_t{1} << 20;
  const ssize_t count = recv(client, nullptr, kMostAtOnce, MSG_TRUNC);  // See tcp(7).
  return count > 0 || (count < 0 && would_block());
}

}  // namespace

Doorman::Doorman(Descriptor listener, Duties duties)
    : duties_(std::move(duties)),
      bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      listener_(std::move(listener)),
      thread_([this] { work(); }) {}

Doorman::~Doorman() {
  close_port();
  const Stopwatch watch;
  constexpr double kFarewellMs = 500;
  for (std::future<void>& attendant : attendants_)
    attendant.wait_for(std::chrono::duration<double, std::milli>(kFarewellMs - watch.ms()));
  done_ = true;
  attendants_.clear();
  eventfd_write(bell_.get(), 1);
  thread_.join();
}

void Doorman::close_port() {
  if (closing_.exchange(true)) return;
  eventfd_write(bell_.get(), 1);
  closed_.get_future().wait();
  while (undecided_ > 0) wait_for(-1, 0, 1);
}

void Doorman::await_newcomers() const {
  constexpr double kEnteringMs = 50;
  pollfd port = {listener_.get(), POLLIN, 0};
  const double left_ms = poll(&port, 1, 0) > 0 ? kEnteringMs : last_arrival_ms_ + kEnteringMs - clock_.ms();
  std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(left_ms));
}

void Doorman::see_out(Descriptor client) {
  const std::lock_guard<std::mutex> lock(mutex_);
  arriving_leavers_.push_back({std::move(client), {}});
  eventfd_write(bell_.get(), 1);
}

void Doorman::work() {
  std::list<Leaver> leavers;
  Stopwatch ticked;
  for (bool accepting = true; !done_;) {
    std::vector<pollfd> watched = {{bell_.get(), POLLIN, 0}, {accepting ? listener_.get() : -1, POLLIN, 0}};
    for (const Leaver& leaver : leavers) watched.push_back({leaver.socket.get(), POLLIN, 0});
    poll(watched.data(), watched.size(), kTickMs);
    eventfd_t rings = 0;
    if (watched[0].revents != 0) eventfd_read(bell_.get(), &rings);

    if (listener_.valid()) {
      const bool last_call = closing_;
      const bool knocked = watched[1].revents != 0;
      if (knocked) last_arrival_ms_ = clock_.ms();
      accepting = !(knocked || last_call) || let_in();
      if (last_call) {
        listener_ = Descriptor();
        closed_.set_value();
      }
    }
    {
      const std::lock_guard<std::mutex> lock(mutex_);
      leavers.splice(leavers.end(), arriving_leavers_);
    }
    while (leavers.size() > kMostLeavers) leavers.pop_front();
    leavers.remove_if(
        [](const Leaver& each) { return !drop_input(each.socket.get()) || each.since.ms() > kMostLeavingMs; });
    if (ticked.ms() < kTickMs / 2.0) continue;
    ticked = Stopwatch();
    duties_.tick();
  }
}

// Returns false if the process is out of descriptors or threads, in which case polling the port would spin.
bool Doorman::let_in() try {
  attendants_.remove_if([](auto& each) { return each.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
  for (int taken = 0; taken < SOMAXCONN; ++taken) {
    Descriptor client(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!client.valid()) return would_block() || errno == ECONNABORTED;
    set_options(client.get());
    if (duties_.unasked_after_ms <= 0 || has_asked(client.get()) || attendants_.size() >= kMostAttendants) {
      duties_.hand_over(std::move(client));
      continue;
    }
    ++undecided_;
    try {
      attendants_.push_back(std::async(std::launch::async, &Doorman::attend, this, std::move(client)));
    } catch (const std::exception&) {
      --undecided_;
      throw;
    }
  }
  return true;
} catch (const std::exception&) {
  return false;
}

// The request on its behalf is made early, so that it misses nothing. The reply is held back, so that one who then does
// ask is judged by its own request.
void Doorman::attend(Descriptor client) {
  const Stopwatch watch;
  wait_for(client.get(), POLLIN, kGlanceMs);
  Descriptor reply;
  int ends[2];
  if (!has_asked(client.get()) && socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) == 0) {
    reply = Descriptor(ends[0]);
    const std::string request = concat("GET / HTTP/1.0\r\n", kUnaskedHeader, ": 1\r\n\r\n");
    send(reply.get(), request.data(), request.size(), MSG_NOSIGNAL);
    duties_.hand_over(Descriptor(ends[1]));
  }
  while (!has_asked(client.get()) && !may_have_left(client.get()) && !closing_ && watch.ms() < duties_.unasked_after_ms)
    wait_for(client.get(), POLLRDHUP, kGlanceMs);
  if (has_asked(client.get())) {
    reply = Descriptor();
    duties_.hand_over(std::exchange(client, Descriptor()));
  }
  --undecided_;
  if (!reply.valid()) return;
  relay(reply.get(), client.get());
  shutdown(client.get(), SHUT_WR);
  see_out(std::move(client));
}

void Doorman::relay(int reply, int client) const {
  limit_buffering(client);
  StallWatch stall(client);
  char bytes[16384];
  while (!done_ && !has_hung_up(client) && !has_asked(client) && !stall.stalled()) {
    const ssize_t count = recv(reply, bytes, sizeof bytes, MSG_PEEK);
    if (count == 0 || (count < 0 && !would_block())) return;
    const ssize_t sent = count > 0 ? send(client, bytes, static_cast<std::size_t>(count), MSG_NOSIGNAL) : 0;
    if (sent > 0) recv(reply, bytes, static_cast<std::size_t>(sent), 0);
    if (sent <= 0) count > 0 ? wait_for(client, POLLOUT, kTickMs) : wait_for(reply, POLLIN, kTickMs);
  }
}

}  // namespace detector::server
