#include "server/mjpeg_port.h"

#include <algorithm>
#include <charconv>
#include <exception>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "server/pages/view.h"
#include "vision/encode.h"
#include "vision/pixels.h"

namespace detector::server {
namespace {

constexpr std::size_t kLeadingChannel = 0;
constexpr int kMjpegQuality = 40;  // Darknet's.

/// Darknet puts no line break after the picture.
std::string mjpeg_part(const Image& picture) {
  const std::string jpeg = encode_jpeg(picture.view(), kMjpegQuality);
  return concat("--mjpegstream\r\nContent-Type: image/jpeg\r\nContent-Length: ", jpeg.size(), "\r\n\r\n") + jpeg;
}

}  // namespace

MjpegPort::MjpegPort(const HttpOptions& options, std::size_t sources)
    : sources_(sources),
      broadcast_({"multipart/x-mixed-replace; boundary=mjpegstream", "", "", "", true}),
      server_(start_http_server(options, {[this](const Request& request) { return answer(request); }})),
      encoder_([this] { encode(); }) {}

MjpegPort::~MjpegPort() {
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    closing_ = true;
  }
  changed_.notify_one();
  encoder_.join();
  broadcast_.close();
}

Reply MjpegPort::answer(const Request& request) {
  const std::string path = request.path.substr(0, request.path.find_last_not_of('/') + 1);
  if (path == "/view") return page_reply(kViewPage);
  if (path == "/status") return status_reply(status());
  if (path == "/health") return health_reply(status());
  if (path == "/metrics") return metrics_reply(status());
  std::size_t channel = kLeadingChannel;
  if (constexpr std::string_view kStart = "/source/"; request.path.rfind(kStart, 0) == 0) {
    const char* end = path.data() + path.size();
    if (std::from_chars(std::min(path.data() + kStart.size(), end), end, channel).ptr != end || channel < 1 ||
        channel > sources_)
      throw Refusal(404, "there is no such source", concat("they are numbered from 1 to ", sources_));
  }
  return broadcast_.join(request, channel);
}

bool MjpegPort::has_clients(std::size_t source, bool leading) const {
  return broadcast_.has_clients(source) || (leading && broadcast_.has_clients(kLeadingChannel));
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

void MjpegPort::set_status(std::vector<SourceStatus> status) {
  const std::lock_guard<std::mutex> lock(mutex_);
  status_ = std::move(status);
}

std::vector<SourceStatus> MjpegPort::status() {
  const std::lock_guard<std::mutex> lock(mutex_);
  return status_;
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
      broadcast_.publish(source, part);
      if (taken.mapped().leading) broadcast_.publish(kLeadingChannel, part);
    } catch (const std::exception&) {
      // A frame that JPEG or the memory cannot hold is skipped, as for a slow client.
    }
    lock.lock();
  }
}

}  // namespace detector::server
