// Darknet's -mjpeg_port, with our pages beside its stream. No call waits for a client.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "detector/image.h"
#include "server/broadcast.h"
#include "server/http/http_server.h"
#include "server/status.h"

namespace detector::server {

/// Serves /view, /status, /health, /metrics, the pictures of source N at /source/N, and at any other path those of the
/// leading source.
class MjpegPort {
 public:
  /// Throws Error.
  MjpegPort(const HttpOptions& options, std::size_t sources);
  MjpegPort(const MjpegPort&) = delete;
  MjpegPort& operator=(const MjpegPort&) = delete;
  ~MjpegPort();

  const HttpServer& server() const { return *server_; }

  /// `source` counts from 1.
  bool has_clients(std::size_t source, bool leading) const;

  /// Copies a packed picture for another thread to encode. It replaces one of that source that is still waiting.
  void send(std::size_t source, bool leading, const ImageView& picture);

  void set_status(std::vector<SourceStatus> status);

 private:
  struct Waiting {
    Image picture;
    bool leading = false;
  };

  Reply answer(const Request& request);
  std::vector<SourceStatus> status();
  void encode();

  const std::size_t sources_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::size_t, Waiting> waiting_;
  std::vector<SourceStatus> status_;
  bool closing_ = false;
  Broadcast broadcast_;
  std::unique_ptr<HttpServer> server_;
  std::thread encoder_;
};

}  // namespace detector::server
