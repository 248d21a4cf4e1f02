#include "server/demo_ports.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace detector::server {

DemoPorts::DemoPorts(const PortOptions& options, std::size_t sources, std::vector<std::string> names,
                     const LogSink& log)
    : names_(std::move(names)) {
  if (options.json_port < 0 && options.mjpeg_port < 0) return;
  HttpOptions http = http_options(options, log);
  http.unasked_after_ms = kUnaskedAfterMs;
  http.port = options.json_port;
  if (http.port >= 0) json_.emplace(http);
  http.port = options.mjpeg_port;
  if (http.port >= 0) mjpeg_.emplace(http, sources);

  if (json_) inform(log, concat("JSON at ", json_->server().url(), "/"));
  if (mjpeg_)
    inform(log, concat("MJPEG at ", mjpeg_->server().url(), "/ and a page at ", mjpeg_->server().url(), "/view"));
}

void DemoPorts::show_figures(const std::map<std::size_t, video::Playback>& playbacks) {
  if (!mjpeg_) return;
  std::vector<SourceStatus> sources;
  sources.reserve(playbacks.size());
  for (const auto& [input, playback] : playbacks) sources.push_back(status_of(playback, names_));
  mjpeg_->set_status(std::move(sources));
}

}  // namespace detector::server
