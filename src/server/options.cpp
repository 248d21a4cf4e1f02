#include "server/options.h"

#include "base/error.h"
#include "server/http/access.h"
#include "server/http/socket.h"

namespace detector::server {

HttpOptions http_options(const PortOptions& options, const LogSink& log) {
  HttpOptions http = {options.bind, 0, read_api_key(options.api_key_file), options.idle_ms};
  if (http.api_key.empty() && !is_loopback(options.bind)) {
    warn(log, {}, "no API key is set, so whoever can reach " + options.bind + " is served",
         "set one with -api_key_file or DETECTOR_API_KEY");
  }
  return http;
}

}  // namespace detector::server
