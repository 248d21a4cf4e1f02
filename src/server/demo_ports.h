#pragma once
#include "base/error.h"
#include "base/text.h"
#include "server/options.h"
#include "server/ports.h"
#include "server/status.h"
#include "video/audience.h"
namespace detector::server {
class DemoPorts : public video::Audience {
 public:
  DemoPorts(const PortOptions& options, std::size_t sources, std::vector<std::string> names, const LogSink& log)
      : names_(std::move(names)) {
    if (options.json_port >= 0) json_.emplace(options.bind, options.json_port);
    if (options.mjpeg_port >= 0) mjpeg_.emplace(options.bind, options.mjpeg_port, sources);
    if (json_) inform(log, concat("JSON at ", json_->listener().url, "/"));
    if (mjpeg_)
      inform(log, concat("MJPEG at ", mjpeg_->listener().url, "/ and a page at ", mjpeg_->listener().url, "/view"));
  }
  bool wants_json() const override { return json_ && json_->has_clients(); }
  void send_json(std::string frame) override { json_->send(std::move(frame)); }
  bool wants_picture(std::size_t source, bool leading) const override {
    return mjpeg_ && mjpeg_->has_clients(source, leading);
  }
  void send_picture(std::size_t source, bool leading, const ImageView& picture) override {
    mjpeg_->send(source, leading, picture);
  }
  void show_figures(const std::map<std::size_t, video::Playback>& playbacks) override {
    if (!mjpeg_) return;
    std::string sources;
    for (const auto& [input, playback] : playbacks)
      sources += (sources.empty() ? "" : ",\n") + status_json(playback, names_);
    mjpeg_->set_status("{\"sources\":[\n" + sources + "\n]}\n");
  }

 private:
  std::vector<std::string> names_;
  std::optional<JsonPort> json_;
  std::optional<MjpegPort> mjpeg_;
};
}  // namespace detector::server
