// Listening for TCP clients.
#pragma once

#include <string>
#include <utility>

namespace detector::video {

/// Closes a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  bool valid() const { return number_ >= 0; }

 private:
  int number_;
};

struct Listener {
  Descriptor socket;  ///< It does not block.
  int port = 0;
  std::string url;  ///< "http://127.0.0.1:8090"
  bool loopback = false;
};

/// `address` is IPv4 or IPv6, in numbers. A `port` of 0 takes any that is free. Throws Error.
Listener listen_on(const std::string& address, int port);

}  // namespace detector::video
