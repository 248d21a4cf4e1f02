// Darknet's -json_port and -mjpeg_port. No call waits for a client.
#pragma once

#include <condition_variable>
#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "detector/image.h"
#include "server/broadcaster.h"

namespace detector::server {

/// Each client gets one JSON array, of the frames from when it joins. The array ends when the port is destroyed.
class JsonPort {
 public:
  /// Throws Error.
  JsonPort(const std::string& address, int port);

  const Listener& listener() const { return broadcaster_.listener(); }
  bool has_clients() const { return broadcaster_.has_clients(0); }
  void send(std::string frame);

 private:
  Broadcaster broadcaster_;
};

/// Serves the page at /view, its figures at /status, the pictures of source N at /source/N, and at any other path those
/// of the leading source.
class MjpegPort {
 public:
  /// Throws Error.
  MjpegPort(const std::string& address, int port, std::size_t sources);
  MjpegPort(const MjpegPort&) = delete;
  MjpegPort& operator=(const MjpegPort&) = delete;
  ~MjpegPort();

  const Listener& listener() const { return broadcaster_.listener(); }

  /// `source` counts from 1.
  bool has_clients(std::size_t source, bool leading) const;

  /// Copies a packed picture for another thread to encode. It replaces one of that source that is still waiting.
  void send(std::size_t source, bool leading, const ImageView& picture);

  void set_status(std::string json);

 private:
  struct Waiting {
    Image picture;
    bool leading = false;
  };

  Protocol protocol();
  Reply answer(const std::string& path);
  void encode();

  const std::size_t sources_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::size_t, Waiting> waiting_;
  std::string status_ = "{\"sources\":[]}";
  bool closing_ = false;
  Broadcaster broadcaster_;
  std::thread encoder_;
};

}  // namespace detector::server
