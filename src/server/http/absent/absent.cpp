// What a build with HTTP=0 has in place of the server.
#include "server/http/http_server.h"

namespace detector::server {

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps the site.
std::unique_ptr<HttpServer> start_http_server(const HttpOptions& /*options*/, Site /*site*/) {
  throw Error("this build has no HTTP server", "install libmicrohttpd-dev and build again, as with make HTTP=1");
}

}  // namespace detector::server
