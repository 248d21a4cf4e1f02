// What the kernel can tell of the client at the other end of a socket.
#pragma once

#include <cstdint>

#include "base/clock.h"

namespace detector::server {

/// A client of a stream that takes nothing for that long is dropped.
inline constexpr int kMostStalledMs = 10'000;

/// The connection is broken or shut both ways.
bool has_hung_up(int socket);

/// It has gone, or has only closed its sending half, as netcat does. TCP cannot tell which before the next write.
bool may_have_left(int socket);

/// For a stream. The kernel would otherwise keep minutes of it for a slow client, and wait as long for a stalled one.
void limit_buffering(int socket);

/// Finds a client on this machine that has stopped reading. Its receive buffer can hide that from TCP for minutes, if
/// little is sent. A client elsewhere is found only once its buffer is full, through `limit_buffering`.
class StallWatch {
 public:
  explicit StallWatch(int socket, double most_ms = kMostStalledMs) : socket_(socket), most_ms_(most_ms) {}

  /// Call it often; it asks the kernel seldom.
  bool stalled();

 private:
  int socket_;
  double most_ms_;
  std::uint64_t taken_ = 0;
  Stopwatch asked_;
  Stopwatch took_;
};

}  // namespace detector::server
