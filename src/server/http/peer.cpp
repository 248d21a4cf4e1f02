#include "server/http/peer.h"

#include <netinet/in.h>
// After glibc's header, which they defer to.
#include <linux/inet_diag.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "base/descriptor.h"

namespace detector::server {
namespace {

bool shows(int socket, short events) {
  pollfd watched = {socket, events, 0};
  return poll(&watched, 1, 0) > 0;  // Errors and hang-ups need not be asked for.
}

struct Reading {
  std::uint64_t taken = 0;
  std::uint64_t waiting = 0;
};

void copy_end(const sockaddr_storage& end, __be16& port, __be32* address) {
  const auto& four = reinterpret_cast<const sockaddr_in&>(end);
  const auto& six = reinterpret_cast<const sockaddr_in6&>(end);
  port = end.ss_family == AF_INET ? four.sin_port : six.sin6_port;
  end.ss_family == AF_INET ? std::memcpy(address, &four.sin_addr, 4) : std::memcpy(address, &six.sin6_addr, 16);
}

/// Looks the client's own socket up, as sock_diag(7) describes. Nothing if it is on another machine.
std::optional<Reading> reading_of(int server_socket) {
  sockaddr_storage ours{};
  sockaddr_storage theirs{};
  socklen_t size = sizeof ours;
  if (getsockname(server_socket, reinterpret_cast<sockaddr*>(&ours), &size) != 0 || ours.ss_family == AF_UNIX ||
      getpeername(server_socket, reinterpret_cast<sockaddr*>(&theirs), &size) != 0) {
    return std::nullopt;
  }
  struct {
    nlmsghdr head;
    inet_diag_req_v2 body;
  } question = {{sizeof question, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST},
                {static_cast<__u8>(ours.ss_family), IPPROTO_TCP, 1U << (INET_DIAG_INFO - 1), 0, ~0U}};
  inet_diag_sockid& id = question.body.id;
  copy_end(theirs, id.idiag_sport, id.idiag_src);
  copy_end(ours, id.idiag_dport, id.idiag_dst);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

  struct {
    nlmsghdr head;
    inet_diag_msg body;
    alignas(rtattr) char attributes[2048];
  } answer{};
  const Descriptor kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
  if (!kernel.valid() || send(kernel.get(), &question, sizeof question, 0) < 0) return std::nullopt;
  ssize_t left = recv(kernel.get(), &answer, sizeof answer, 0) - ssize_t{sizeof answer.head + sizeof answer.body};
  if (answer.head.nlmsg_type != SOCK_DIAG_BY_FAMILY) return std::nullopt;
  for (auto* each = reinterpret_cast<rtattr*>(answer.attributes); RTA_OK(each, left); each = RTA_NEXT(each, left)) {
    if (each->rta_type != INET_DIAG_INFO) continue;
    tcp_info info{};
    std::memcpy(&info, RTA_DATA(each), std::min<std::size_t>(sizeof info, RTA_PAYLOAD(each)));
    return Reading{info.tcpi_bytes_received - answer.body.idiag_rqueue, answer.body.idiag_rqueue};
  }
  return std::nullopt;
}

}  // namespace

bool has_hung_up(int socket) { return shows(socket, 0); }

bool may_have_left(int socket) { return shows(socket, POLLRDHUP); }

void limit_buffering(int socket) {
  constexpr int kFewPictures = 128 << 10;
  setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &kFewPictures, sizeof kFewPictures);
  setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &kMostStalledMs, sizeof kMostStalledMs);
}

bool StallWatch::stalled() {
  if (asked_.ms() < most_ms_ / 20) return false;
  asked_ = Stopwatch();
  const std::optional<Reading> reading = reading_of(socket_);
  if (!reading || reading->waiting == 0 || reading->taken != taken_) took_ = Stopwatch();
  if (reading) taken_ = reading->taken;
  return took_.ms() >= most_ms_;
}

}  // namespace detector::server
