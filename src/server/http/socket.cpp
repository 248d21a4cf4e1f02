#include "server/http/socket.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

#include "base/error.h"
#include "base/text.h"

namespace detector::server {

bool is_loopback(const std::string& address) {
  in6_addr six{};
  if (inet_pton(AF_INET6, address.c_str(), &six) != 1) return address.rfind("127.", 0) == 0;
  return IN6_IS_ADDR_LOOPBACK(&six) || (IN6_IS_ADDR_V4MAPPED(&six) && six.s6_addr[12] == 127);
}

Listener listen_on(const std::string& address, int port) {
  sockaddr_in four{};
  sockaddr_in6 six{};
  four.sin_family = AF_INET;
  six.sin6_family = AF_INET6;
  four.sin_port = six.sin6_port = htons(static_cast<std::uint16_t>(port));
  const bool is_six = inet_pton(AF_INET6, address.c_str(), &six.sin6_addr) == 1;
  if (!is_six && inet_pton(AF_INET, address.c_str(), &four.sin_addr) != 1)
    throw Error({address}, "this is not an IP address", "give one in numbers, such as 127.0.0.1");
  auto* place = is_six ? reinterpret_cast<sockaddr*>(&six) : reinterpret_cast<sockaddr*>(&four);
  socklen_t size = is_six ? sizeof six : sizeof four;
  const std::string host = is_six ? "[" + address + "]" : address;

  Descriptor listener(socket(place->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int on = 1;  // Or a restart would have to wait for the last run's connections to fade.
  if (!listener.valid() || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(listener.get(), place, size) != 0 || listen(listener.get(), SOMAXCONN) != 0 ||
      getsockname(listener.get(), place, &size) != 0) {
    const int number = errno;
    throw Error({concat(host, ":", port)}, "cannot listen there: " + describe_errno(number),
                number == EADDRINUSE ? "stop the program that has the port, or choose another"
                : number == EACCES   ? "choose a port from 1024 up"
                                     : "give -bind an address of this machine");
  }
  const int bound = ntohs(is_six ? six.sin6_port : four.sin_port);
  return {std::move(listener), bound, concat("http://", host, ":", bound), is_loopback(address)};
}

}  // namespace detector::server
