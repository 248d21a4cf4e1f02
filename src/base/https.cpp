#include "base/https.h"

#include <exception>
#include <memory>
#include <new>

#include "base/environment.h"
#include "base/error.h"
#include "base/shared_library.h"
#include "base/text.h"

namespace detector {
namespace {

// These numbers are part of libcurl's binary interface, so the build needs none of its headers.
enum class Option {
  low_speed_limit = 19,
  low_speed_time = 20,
  no_progress = 43,
  fail_on_error = 45,
  follow_location = 52,
  verify_peer = 64,
  max_redirects = 68,
  connect_timeout = 78,
  verify_host = 81,
  no_signal = 99,
  protocols = 181,
  redirect_protocols = 182,
  write_data = 10001,
  url = 10002,
  error_buffer = 10010,
  user_agent = 10018,
  progress_data = 10057,
  ca_file = 10065,
  write_function = 20011,
  progress_function = 20219,
  resume_from = 30116
};
enum class Status {
  ok = 0,
  unsupported_protocol = 1,
  http2 = 16,
  partial_file = 18,
  http_error = 22,
  timed_out = 28,
  range_error = 33,
  wrong_host_name = 51,  // Before libcurl 7.62.
  got_nothing = 52,
  send_error = 55,
  receive_error = 56,
  bad_certificate = 60,
  bad_ca_file = 77,
  http2_stream = 92
};
constexpr int kResponseCode = 0x200002;
constexpr long kHttpsOnly = 2;
constexpr std::size_t kErrorBytes = 256;

constexpr long kPatienceSeconds = 30;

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
};

class Request {
 public:
  Request(const std::string& url, std::uint64_t offset, const std::function<void(std::string_view)>& receive,
          const TransferProgress& progress)
      : url_(url), offset_(offset), receive_(receive), progress_(progress), handle_(curl_.open(), curl_.close) {
    if (!handle_) throw std::bad_alloc();
    set(Option::url, url.c_str());
    set(Option::resume_from, static_cast<std::int64_t>(offset));
    set(Option::user_agent, "detector");
    set(Option::protocols, kHttpsOnly);
    set(Option::redirect_protocols, kHttpsOnly);
    set(Option::follow_location, 1L);
    set(Option::max_redirects, 10L);
    set(Option::verify_peer, 1L);
    set(Option::verify_host, 2L);
    for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {  // The later wins, as with curl itself.
      if (const std::string file = environment(variable); !file.empty()) set(Option::ca_file, file.c_str());
    }
    set(Option::fail_on_error, 1L);
    set(Option::no_signal, 1L);
    set(Option::connect_timeout, kPatienceSeconds);
    set(Option::low_speed_limit, 1L);
    set(Option::low_speed_time, kPatienceSeconds);
    set(Option::error_buffer, words_);
    set(Option::write_function, &on_bytes);
    set(Option::write_data, this);
    set(Option::progress_function, &on_progress);
    set(Option::progress_data, this);
    set(Option::no_progress, 0L);
  }

  TransferEnd perform() {
    const Status status = curl_.perform(handle_.get());
    if (thrown_) std::rethrow_exception(thrown_);
    const std::string reason = *words_ != 0 ? words_ : curl_.describe(status);
    constexpr long kRangeNotSatisfiable = 416;
    if (offset_ > 0 && response_code() == kRangeNotSatisfiable) return {TransferEnd::cannot_resume, reason};
    switch (status) {
      case Status::ok: return {};
      case Status::range_error: return {TransferEnd::cannot_resume, reason};
      case Status::http2:
      case Status::http2_stream:
      case Status::partial_file:
      case Status::timed_out:
      case Status::got_nothing:
      case Status::send_error:
      case Status::receive_error: return {TransferEnd::broken_off, reason};
      case Status::unsupported_protocol:
        throw Error({url_}, "the address, or one that it redirects to, is not HTTPS", "use a source that is");
      case Status::http_error:
        throw Error({url_}, concat("the server answered with status ", response_code()),
                    "try again later, or fetch the file elsewhere and name it with its .cfg");
      case Status::wrong_host_name:
      case Status::bad_certificate:
      case Status::bad_ca_file:
        throw Error({url_}, "the server's certificate cannot be trusted (" + reason + ")",
                    "check the clock, install ca-certificates, or name your network's CA file in CURL_CA_BUNDLE");
    }
    throw Error({url_}, "cannot download (" + reason + ")", "check the connection, and https_proxy if you need one");
  }

 private:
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
    return request.attempt([&] { request.receive_({bytes, count}); }) ? count : 0;
  }

  static int on_progress(void* self, std::int64_t total, std::int64_t done, std::int64_t /*to_send*/,
                         std::int64_t /*sent*/) {
    Request& request = *static_cast<Request*>(self);
    if (!request.is_file_arriving()) total = done = 0;
    const auto report = [&] { request.progress_(request.offset_ + done, total > 0 ? request.offset_ + total : 0); };
    return request.attempt(report) ? 0 : 1;
  }

  const std::string& url_;
  std::uint64_t offset_;
  const std::function<void(std::string_view)>& receive_;
  const TransferProgress& progress_;
  std::exception_ptr thrown_;
  char words_[kErrorBytes] = {};
  Curl curl_;
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace

TransferEnd https_get(const std::string& url, std::uint64_t offset,
                      const std::function<void(std::string_view)>& receive, const TransferProgress& progress) {
  return Request(url, offset, receive, progress).perform();
}

}  // namespace detector
