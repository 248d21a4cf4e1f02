// HttpServer on libmicrohttpd.
#include <fcntl.h>
#include <sys/socket.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <new>
#include <thread>
#include <utility>

#include "server/http/deadlines.h"
#include "server/http/doorman.h"
#include "server/http/exchange.h"
#include "server/http/http_server.h"
#include "server/http/peer.h"
#include "server/http/socket.h"

namespace detector::server {
namespace {

// We keep the limit ourselves, since libmicrohttpd 0.9.75 deadlocks when a connection is added beyond its own.
constexpr unsigned kNoConnectionLimit = 1U << 24;
constexpr std::size_t kConnectionBytes = 64 << 10;  // For a request's head, and then for its body piece by piece.
constexpr double kSlowestBytesPerMs = 8;            // 64 kbit/s

struct StreamReader {
  std::unique_ptr<Stream> stream;
  bool unflushed = true;

  static ssize_t read(void* self, std::uint64_t /*position*/, char* bytes, std::size_t most) noexcept {
    auto& reader = *static_cast<StreamReader*>(self);
    // Older releases keep the socket corked until they hear that nothing more is ready.
    if (std::exchange(reader.unflushed, false)) return 0;
    const std::optional<std::size_t> count = reader.stream->read(bytes, most);
    reader.unflushed = count && *count > 0 && *count < most;
    return count ? static_cast<ssize_t>(*count) : MHD_CONTENT_READER_END_OF_STREAM;
  }
};

MHD_Response* stream_response(std::unique_ptr<Stream> stream) {
  constexpr std::size_t kBlockBytes = 64 << 10;
  auto reader = std::make_unique<StreamReader>(StreamReader{std::move(stream)});
  MHD_Response* response =
      mhd().create_response_from_callback(MHD_SIZE_UNKNOWN, kBlockBytes, StreamReader::read, reader.get(),
                                          [](void* self) { delete static_cast<StreamReader*>(self); });
  if (response == nullptr) return nullptr;
  std::ignore = reader.release();
  return response;
}

/// A `plain` reply is HTTP/1.0, as Darknet's, whose clients often read the socket to its end and know nothing of
/// chunks.
MhdResult send_reply(MHD_Connection* connection, Reply& reply, bool plain) {
  const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> response(
      reply.stream ? stream_response(std::move(reply.stream))
                   : mhd().create_response_from_buffer(reply.body.size(), reply.body.data(), MHD_RESPMEM_MUST_COPY),
      mhd().destroy_response);
  if (!response) return MHD_NO;
  const auto flags = static_cast<MHD_ResponseFlags>(MHD_RF_HTTP_VERSION_1_0_ONLY | MHD_RF_HTTP_VERSION_1_0_RESPONSE);
  if (plain) mhd().set_response_options(response.get(), flags, MHD_RO_END);
  reply.headers.insert(
      reply.headers.end(),
      {{"Cache-Control", "no-cache, private"}, {"X-Content-Type-Options", "nosniff"}, {"Content-Type", reply.type}});
  for (const auto& [name, value] : reply.headers)
    mhd().add_response_header(response.get(), name.c_str(), value.c_str());
  return mhd().queue_response(connection, static_cast<unsigned>(reply.status), response.get());
}

class Daemon final : public HttpServer {
 public:
  Daemon(const HttpOptions& options, Listener listener, Site site)
      : gate_{options, listener.loopback}, site_(std::move(site)), port_(listener.port), url_(listener.url) {
    // Darknet's clients often write their requests by hand, with no Host.
    const int strictness = is_darknets() ? -1 : 0;
    daemon_.reset(mhd().start_daemon(
        MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL | MHD_USE_ITC, 0, nullptr,
        nullptr, &on_request, this, MHD_OPTION_NOTIFY_CONNECTION, &on_connection, this, MHD_OPTION_NOTIFY_COMPLETED,
        &on_completed, this, MHD_OPTION_CONNECTION_LIMIT, kNoConnectionLimit, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        kConnectionBytes, MHD_OPTION_LISTEN_SOCKET, listener.socket.release(), MHD_OPTION_STRICT_FOR_CLIENT, strictness,
        MHD_OPTION_END));
    if (!daemon_) throw Error({url_}, "the HTTP server would not start", "check the limits on open files and threads");
    // The port is only lent to it. With MHD_USE_NO_LISTEN_SOCKET, releases before 0.9.72 never free a connection.
    doorman_.emplace(Descriptor(mhd().quiesce_daemon(daemon_.get())),
                     Doorman::Duties{[this](Descriptor client) { hand_over(std::move(client)); },
                                     [this] { deadlines_.enforce(); }, options.unasked_after_ms});
  }

  Daemon(const Daemon&) = delete;
  Daemon& operator=(const Daemon&) = delete;

  ~Daemon() override {
    constexpr double kArrivalMs = 200;  // For a request that was sent in time, and that no thread has read yet.
    doorman_->close_port();
    closing_ = true;
    deadlines_.hurry(gate_.options.last_transfer_ms);
    const Stopwatch watch;
    while (watch.ms() < gate_.options.farewell_ms && (requests_ > 0 || (any_client_ && watch.ms() < kArrivalMs)))
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    daemon_.reset();
  }

  void await_newcomers() const override { doorman_->await_newcomers(); }
  int port() const override { return port_; }
  const std::string& url() const override { return url_; }

 private:
  bool is_darknets() const { return gate_.options.unasked_after_ms > 0; }

  void hand_over(Descriptor client) {
    if (connections_ >= gate_.options.most_connections) return;
    any_client_ = true;
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    auto* place = reinterpret_cast<sockaddr*>(&address);
    // It closes the socket even if it fails.
    if (getpeername(client.get(), place, &size) == 0)
      mhd().add_connection(daemon_.get(), client.release(), place, size);
  }

  /// The time that a transfer of that size may take.
  double allowance_ms(std::size_t bytes) const {
    return gate_.options.idle_ms + static_cast<double>(bytes) / kSlowestBytesPerMs;
  }

  static void on_connection(void* self, MHD_Connection* connection, void** /*state*/,
                            MHD_ConnectionNotificationCode event) noexcept {
    auto& daemon = *static_cast<Daemon*>(self);
    daemon.connections_ += event == MHD_CONNECTION_NOTIFY_STARTED ? 1 : -1;
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
      return daemon.deadlines_.set(socket_of(connection), daemon.allowance_ms(0));
    daemon.deadlines_.clear(socket_of(connection));
  }

  // It is called for the head, for each piece of the body, and at the body's end.
  static MhdResult on_request(void* self, MHD_Connection* connection, const char* path, const char* method,
                              const char* /*version*/, const char* bytes, std::size_t* size, void** state) noexcept
      try {
    auto& daemon = *static_cast<Daemon*>(self);
    const bool first = *state == nullptr;
    if (first) {
      *state = new Exchange(daemon.gate_, connection, method, path);
      ++daemon.requests_;
    }
    auto& exchange = *static_cast<Exchange*>(*state);
    if (first ? exchange.is_refused_early() : *size == 0) return daemon.answer(connection, exchange, first);
    if (!first) exchange.add({bytes, std::exchange(*size, 0)});
    const double left_ms = daemon.allowance_ms(exchange.held_bytes()) - exchange.ms();
    daemon.deadlines_.set(exchange.request().socket, std::min(left_ms, daemon.allowance_ms(0)));
    return MHD_YES;
  } catch (const std::exception&) {
    return MHD_NO;  // It closes this connection.
  }

  static void on_completed(void* self, MHD_Connection* connection, void** state,
                           MHD_RequestTerminationCode /*how*/) noexcept {
    auto& daemon = *static_cast<Daemon*>(self);
    const std::unique_ptr<Exchange> exchange(static_cast<Exchange*>(std::exchange(*state, nullptr)));
    if (!exchange) return;
    const int socket = socket_of(connection);
    daemon.deadlines_.set(socket, daemon.allowance_ms(0));
    if (exchange->is_refused_early() && daemon.any_client_)
      daemon.doorman_->see_out(Descriptor(fcntl(socket, F_DUPFD_CLOEXEC, 0)));
    --daemon.requests_;
  }

  Reply reply_to(Exchange& exchange) const {
    try {
      return site_.answer(exchange.finish());
    } catch (const Refusal& refusal) {
      return refusal_reply(refusal);
    } catch (const std::bad_alloc&) {
      return refusal_reply({503, "there is not enough memory for the request", "try again shortly"});
    } catch (const std::exception& error) {
      return refusal_reply({500, error.what(), ""});
    }
  }

  MhdResult answer(MHD_Connection* connection, Exchange& exchange, bool early) {
    const int socket = exchange.request().socket;
    deadlines_.clear(socket);
    Reply reply = reply_to(exchange);
    if (site_.answered) site_.answered(exchange.request().path, reply.status, exchange.ms());
    reply.stream ? limit_buffering(socket) : deadlines_.set(socket, allowance_ms(reply.body.size()));
    const bool plain = reply.stream || is_darknets();
    if (early || plain || closing_) reply.headers.emplace_back("Connection", "close");
    // A browser may open a connection long before it asks, and would take this reply for the one to its own request,
    // whose Host was never seen. The false encoding makes it fail instead; no client that sends nothing decodes.
    if (!exchange.header(kUnaskedHeader).empty()) reply.headers.emplace_back("Content-Encoding", "gzip");
    return send_reply(connection, reply, plain);
  }

  Gate gate_;
  const Site site_;
  const int port_;
  const std::string url_;
  Deadlines deadlines_;
  std::atomic<int> connections_{0};
  std::atomic<int> requests_{0};  // Begun and not completed.
  std::atomic<bool> any_client_{false};
  std::atomic<bool> closing_{false};
  std::unique_ptr<MHD_Daemon, void (*)(MHD_Daemon*)> daemon_{nullptr, mhd().stop_daemon};
  std::optional<Doorman> doorman_;
};

}  // namespace

std::unique_ptr<HttpServer> start_http_server(const HttpOptions& options, Site site) {
  return std::make_unique<Daemon>(options, listen_on(options.address, options.port), std::move(site));
}

}  // namespace detector::server
