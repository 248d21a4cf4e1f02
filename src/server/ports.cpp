#include "server/ports.h"

#include <algorithm>
#include <charconv>
#include <exception>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "server/http.h"
#include "server/view_page.h"
#include "vision/encode.h"
#include "vision/pixels.h"

namespace detector::server {
namespace {

constexpr std::size_t kLeadingChannel = 0;
constexpr int kMjpegQuality = 40;  // Darknet's.

Protocol json_protocol() {
  Protocol protocol;
  protocol.answer = [](const std::string& /*path*/) { return Reply{stream_head("application/json") + "[\n", 0}; };
  protocol.separator = ", \n";
  protocol.ending = "\n]";
  return protocol;
}

/// Darknet puts no line break after the picture.
std::string mjpeg_part(const Image& picture) {
  const std::string jpeg = encode_jpeg(picture.view(), kMjpegQuality);
  return concat("--mjpegstream\r\nContent-Type: image/jpeg\r\nContent-Length: ", jpeg.size(), "\r\n\r\n") + jpeg;
}

}  // namespace

JsonPort::JsonPort(const std::string& address, int port) : broadcaster_(address, port, json_protocol()) {}

void JsonPort::send(std::string frame) {
  broadcaster_.publish(0, std::make_shared<const std::string>(std::move(frame)));
}

MjpegPort::MjpegPort(const std::string& address, int port, std::size_t sources)
    : sources_(sources), broadcaster_(address, port, protocol()), encoder_([this] { encode(); }) {}

MjpegPort::~MjpegPort() {
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  encoder_.join();
}

Protocol MjpegPort::protocol() {
  Protocol protocol;
  protocol.answer = [this](const std::string& path) { return answer(path); };
  protocol.request_ms = 2000;  // A browser connects before it knows what it wants.
  protocol.skips = true;
  return protocol;
}

Reply MjpegPort::answer(const std::string& path) {
  if (path == "/view" || path == "/view/")
    return {whole_reply("200 OK", "text/html; charset=utf-8", kViewPage, kViewPolicy), std::nullopt};
  if (path == "/status") {
    const std::lock_guard<std::mutex> lock(mutex_);
    return {whole_reply("200 OK", "application/json", status_), std::nullopt};
  }
  std::size_t channel = kLeadingChannel;
  if (constexpr std::string_view kStart = "/source/"; path.rfind(kStart, 0) == 0) {
    const char* end = path.data() + path.size();
    if (std::from_chars(path.data() + kStart.size(), end, channel).ptr != end || channel < 1 || channel > sources_) {
      return {
          whole_reply("404 Not Found", "text/plain", concat("The sources are numbered from 1 to ", sources_, ".\n")),
          std::nullopt};
    }
  }
  return {stream_head("multipart/x-mixed-replace; boundary=mjpegstream"), channel};
}

bool MjpegPort::has_clients(std::size_t source, bool leading) const {
  return broadcaster_.has_clients(source) || (leading && broadcaster_.has_clients(kLeadingChannel));
}

void MjpegPort::send(std::size_t source, bool leading, const ImageView& picture) {
  const std::lock_guard<std::mutex> lock(mutex_);
  Waiting& waiting = waiting_[source];
  waiting.picture.format = picture.format;
  resize_image(waiting.picture, picture.width, picture.height);
  std::copy_n(picture.pixels, waiting.picture.pixels.size(), waiting.picture.pixels.data());
  waiting.leading = leading;
  changed_.notify_one();
}

void MjpegPort::set_status(std::string json) {
  const std::lock_guard<std::mutex> lock(mutex_);
  status_ = std::move(json);
}

void MjpegPort::encode() {
  std::size_t source = 0;
  std::unique_lock<std::mutex> lock(mutex_);
  for (;;) {
    changed_.wait(lock, [&] { return closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const auto next = waiting_.upper_bound(source);  // The sources take turns.
    const auto taken = waiting_.extract(next != waiting_.end() ? next : waiting_.begin());
    source = taken.key();
    lock.unlock();
    try {
      const auto part = std::make_shared<const std::string>(mjpeg_part(taken.mapped().picture));
      broadcaster_.publish(source, part);
      if (taken.mapped().leading) broadcaster_.publish(kLeadingChannel, part);
    } catch (const std::exception&) {
      // A frame that JPEG or the memory cannot hold is skipped, as for a slow client.
    }
    lock.lock();
  }
}

}  // namespace detector::server
