#include "base/https.h"

#include <exception>
#include <memory>
#include <new>
#include <utility>

#include "base/environment.h"
#include "base/error.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "base/url.h"

namespace detector {
namespace {

// These numbers are part of libcurl's binary interface, so the build needs none of its headers.
enum class Option {
  low_speed_limit = 19,
  low_speed_time = 20,
  no_progress = 43,
  no_body = 44,
  fail_on_error = 45,
  verify_peer = 64,
  connect_timeout = 78,
  verify_host = 81,
  no_signal = 99,
  protocols = 181,
  write_data = 10001,
  url = 10002,
  range = 10007,
  error_buffer = 10010,
  user_agent = 10018,
  headers = 10023,
  header_data = 10029,
  progress_data = 10057,
  ca_file = 10065,
  no_proxy = 10177,
  write_function = 20011,
  header_function = 20079,
  progress_function = 20219
};
enum class Status {
  ok = 0,
  unsupported_protocol = 1,
  http2 = 16,
  partial_file = 18,
  http_error = 22,
  write_error = 23,
  timed_out = 28,
  wrong_host_name = 51,  // Before libcurl 7.62.
  got_nothing = 52,
  send_error = 55,
  receive_error = 56,
  bad_certificate = 60,
  bad_ca_file = 77,
  http2_stream = 92
};
constexpr int kResponseCode = 0x200002;
constexpr int kRedirectUrl = 0x10001F;
constexpr long kHttpOnly = 1;
constexpr long kHttpsOnly = 2;
constexpr std::size_t kErrorBytes = 256;

constexpr long kPatienceSeconds = 30;
constexpr int kMostRedirects = 10;

using Receiver = std::function<void(std::string_view)>;

struct Curl {
  template <class Function>
  Function* find(const char* name) const {
    return reinterpret_cast<Function*>(library.symbol(name));
  }

  SharedLibrary library{{"libcurl.so.4", "libcurl-gnutls.so.4"}, "install libcurl (libcurl4 on Debian and Ubuntu)"};
  void* (*open)() = find<void*()>("curl_easy_init");
  void (*close)(void*) = find<void(void*)>("curl_easy_cleanup");
  Status (*set)(void*, Option, ...) = find<Status(void*, Option, ...)>("curl_easy_setopt");
  Status (*get)(void*, int, ...) = find<Status(void*, int, ...)>("curl_easy_getinfo");
  Status (*perform)(void*) = find<Status(void*)>("curl_easy_perform");
  const char* (*describe)(Status) = find<const char*(Status)>("curl_easy_strerror");
  void* (*append)(void*, const char*) = find<void*(void*, const char*)>("curl_slist_append");
  void (*free_list)(void*) = find<void(void*)>("curl_slist_free_all");
};

// Redirects are followed here, since libcurl before 7.83 passes a token on to another port or scheme.
class Request {
 public:
  /// Without `receive`, only the headers are read.
  Request(const Resource& resource, std::uint64_t offset, Receiver receive, const TransferProgress& progress)
      : url_(resource.url),
        offset_(offset),
        receive_(std::move(receive)),
        progress_(progress),
        authorization_(nullptr, curl_.free_list),
        handle_(curl_.open(), curl_.close) {
    if (!resource.token.empty()) {
      authorization_.reset(curl_.append(nullptr, ("Authorization: Bearer " + resource.token).c_str()));
      if (!authorization_) throw std::bad_alloc();
    }
    if (!handle_) throw std::bad_alloc();
    if (offset > 0) set(Option::range, concat(offset, "-").c_str());
    set(Option::user_agent, "detector");
    set(Option::verify_peer, 1L);
    set(Option::verify_host, 2L);
    for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {  // The later wins, as with curl itself.
      if (const std::string file = environment(variable); !file.empty()) set(Option::ca_file, file.c_str());
    }
    set(Option::fail_on_error, receive_ ? 1L : 0L);
    set(Option::no_signal, 1L);
    set(Option::connect_timeout, kPatienceSeconds);
    set(Option::low_speed_limit, 1L);
    set(Option::low_speed_time, kPatienceSeconds);
    set(Option::error_buffer, words_);
    set(Option::write_function, &on_bytes);
    set(Option::write_data, this);
    set(Option::header_function, &on_header);
    set(Option::header_data, this);
    set(Option::progress_function, &on_progress);
    set(Option::progress_data, this);
    set(Option::no_progress, 0L);
  }

  TransferEnd get() { return end_of(follow_redirects()); }

  /// `by_get` is for a server that does not know HEAD: it asks for the body and hangs up.
  HttpReply head(bool by_get) {
    set(Option::no_body, by_get ? 0L : 1L);
    const Status status = follow_redirects();
    const TransferEnd end = status == Status::write_error ? TransferEnd() : end_of(status);
    if (end.kind == TransferEnd::complete) return {response_code(), headers_};
    throw Error({url_}, "the server did not answer (" + end.reason + ")", "check the connection and pull again");
  }

 private:
  Status follow_redirects() {
    std::string url = url_;
    for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
      const Status status = ask(url);
      const char* next = nullptr;
      if (status == Status::ok) curl_.get(handle_.get(), kRedirectUrl, &next);
      if (next == nullptr || (!receive_ && origin_of(next) != origin_of(url_))) return status;
      url = next;
    }
    throw Error({url_}, concat("the server redirects more than ", kMostRedirects, " times"), "try again later");
  }

  Status ask(const std::string& url) {
    const bool plain = is_loopback_http(url_) && is_loopback_http(url);
    set(Option::url, url.c_str());
    set(Option::protocols, plain ? kHttpOnly : kHttpsOnly);
    set(Option::no_proxy, plain ? "*" : nullptr);  // A proxy would see the token.
    set(Option::headers, origin_of(url) == origin_of(url_) ? authorization_.get() : nullptr);
    const Status status = curl_.perform(handle_.get());
    if (thrown_) std::rethrow_exception(thrown_);
    return status;
  }

  TransferEnd end_of(Status status) const {
    const std::string reason = *words_ != 0 ? words_ : curl_.describe(status);
    constexpr long kRangeNotSatisfiable = 416;
    if ((offset_ > 0 && response_code() == kRangeNotSatisfiable) || ignores_range())
      return {TransferEnd::cannot_resume, reason};
    switch (status) {
      case Status::ok:
        if (!receive_ || is_file_arriving()) return {};
        [[fallthrough]];
      case Status::http_error:
        throw Error({url_}, concat("the server answered with status ", response_code()),
                    "try again later, or fetch the file elsewhere and give its path");
      case Status::http2:
      case Status::http2_stream:
      case Status::partial_file:
      case Status::timed_out:
      case Status::got_nothing:
      case Status::send_error:
      case Status::receive_error: return {TransferEnd::broken_off, reason};
      case Status::unsupported_protocol:
        throw Error({url_}, "the address, or one that it redirects to, is not HTTPS", "use a source that is");
      case Status::write_error: break;
      case Status::wrong_host_name:
      case Status::bad_certificate:
      case Status::bad_ca_file:
        throw Error({url_}, "the server's certificate cannot be trusted (" + reason + ")",
                    "check the clock, install ca-certificates, or name your network's CA file in CURL_CA_BUNDLE");
    }
    throw Error({url_}, "cannot download (" + reason + ")", "check the connection, and https_proxy if you need one");
  }

  template <class Value>
  void set(Option option, Value value) {
    const Status status = curl_.set(handle_.get(), option, value);
    if (status == Status::ok) return;
    throw Error(concat("libcurl refuses option ", static_cast<int>(option), ": ", curl_.describe(status)),
                "install a libcurl that has HTTPS");
  }

  long response_code() const {
    long code = 0;
    curl_.get(handle_.get(), kResponseCode, &code);
    return code;
  }

  // Redirects and refusals have bodies too.
  bool is_file_arriving() const { return response_code() / 100 == 2; }

  bool ignores_range() const {
    if (offset_ == 0 || !is_file_arriving()) return false;
    const auto range = headers_.find("content-range");
    return range == headers_.end() || range->second.rfind(concat("bytes ", offset_, "-"), 0) != 0;
  }

  // An exception must not pass through libcurl's frames.
  bool attempt(const std::function<void()>& action) noexcept {
    try {
      if (!thrown_) action();
    } catch (...) {
      thrown_ = std::current_exception();
    }
    return !thrown_;
  }

  static std::size_t on_bytes(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    Request& request = *static_cast<Request*>(self);
    if (!request.is_file_arriving()) return count;
    if (!request.receive_ || request.ignores_range()) return 0;
    return request.attempt([&] { request.receive_({bytes, count}); }) ? count : 0;
  }

  static std::size_t on_header(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    Request& request = *static_cast<Request*>(self);
    const auto keep = [&] {
      const std::string line(bytes, count);
      const std::size_t colon = line.find(':');
      const std::size_t start = line.find_first_not_of(": \t\r\n", colon);
      if (start == std::string::npos) return;
      request.headers_[lower_case(line.substr(0, colon))] =
          line.substr(start, line.find_last_not_of(" \t\r\n") + 1 - start);
    };
    return request.attempt(keep) ? count : 0;
  }

  static int on_progress(void* self, std::int64_t total, std::int64_t done, std::int64_t /*to_send*/,
                         std::int64_t /*sent*/) {
    Request& request = *static_cast<Request*>(self);
    if (!request.receive_ || !request.is_file_arriving()) total = done = 0;
    const auto report = [&] { request.progress_(request.offset_ + done, total > 0 ? request.offset_ + total : 0); };
    return request.attempt(report) ? 0 : 1;
  }

  const std::string& url_;
  std::uint64_t offset_;
  Receiver receive_;
  const TransferProgress& progress_;
  std::map<std::string, std::string> headers_;
  std::exception_ptr thrown_;
  char words_[kErrorBytes] = {};
  Curl curl_;
  std::unique_ptr<void, void (*)(void*)> authorization_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace

TransferEnd https_get(const Resource& resource, std::uint64_t offset, const Receiver& receive,
                      const TransferProgress& progress) {
  return Request(resource, offset, receive, progress).get();
}

HttpReply https_head(const Resource& resource, const TransferProgress& progress) {
  constexpr long kMethodNotAllowed = 405;
  constexpr long kNotImplemented = 501;
  HttpReply reply = Request(resource, 0, nullptr, progress).head(false);
  if (reply.status != kMethodNotAllowed && reply.status != kNotImplemented) return reply;
  return Request(resource, 0, nullptr, progress).head(true);
}

}  // namespace detector
