// The ports of `demo`, as its outputs see them.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "server/json_port.h"
#include "server/mjpeg_port.h"
#include "server/options.h"
#include "video/audience.h"

namespace detector::server {

class DemoPorts final : public video::Audience {
 public:
  /// Opens those that the options ask for, and logs their URLs. Throws Error.
  DemoPorts(const PortOptions& options, std::size_t sources, std::vector<std::string> names, const LogSink& log);

  bool wants_json() const override { return json_ && json_->has_clients(); }
  void send_json(std::string frame) override { json_->send(std::move(frame)); }

  bool wants_picture(std::size_t source, bool leading) const override {
    return mjpeg_ && mjpeg_->has_clients(source, leading);
  }
  void send_picture(std::size_t source, bool leading, const ImageView& picture) override {
    mjpeg_->send(source, leading, picture);
  }

  void show_figures(const std::map<std::size_t, video::Playback>& playbacks) override;

 private:
  std::vector<std::string> names_;
  std::optional<JsonPort> json_;
  std::optional<MjpegPort> mjpeg_;
};

}  // namespace detector::server
