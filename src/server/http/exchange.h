// One request on its way in: who sends it, its limits, its body and its form.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "server/http/http_server.h"
#include "server/http/microhttpd.h"

namespace detector::server {

/// What the requests of one server share.
struct Gate {
  HttpOptions options;
  bool loopback = false;
  std::atomic<std::size_t> held_bytes{0};  ///< Of the bodies of those who are admitted.
  std::atomic<std::size_t> strangers_bytes{
      0};  ///< Of forms that have yet to show the key, which must crowd out no others.
};

class Exchange {
 public:
  /// Once the head has come.
  Exchange(Gate& gate, MHD_Connection* connection, const char* method, const char* path);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { *account_ -= held_bytes_; }

  /// Whether it is refused already, and has a body that is not worth waiting for.
  bool is_refused_early() const;

  /// The body of a request that is refused is dropped.
  void add(std::string_view bytes);

  /// Once the body has come. Throws Refusal.
  const Request& finish();

  /// Empty if there is none.
  std::string header(const char* name) const;
  const Request& request() const { return request_; }
  std::size_t held_bytes() const { return held_bytes_; }
  double ms() const { return watch_.ms(); }

 private:
  enum class Body { picture, multipart, url_encoded };

  void check_head();
  bool shows_key() const;
  void check_size(std::size_t bytes) const;
  void read_body();
  void look_for_key();
  void charge(std::size_t bytes);
  void add_part(std::string_view name, std::string_view value);
  void add_parameter(std::string_view name, std::string_view value);
  void take_key();

  Gate& gate_;
  MHD_Connection* const connection_;
  Stopwatch watch_;
  Request request_;
  std::string body_;
  std::size_t announced_bytes_ = 0;
  std::size_t held_bytes_ = 0;
  std::atomic<std::size_t>* account_ = &gate_.held_bytes;
  Body kind_ = Body::picture;
  bool admitted_ = false;
  std::optional<Refusal> refusal_;
};

}  // namespace detector::server
