#include "server/http/message.h"

#include "io/escape.h"
#include "server/pages/start.h"

namespace detector::server {

Reply json_reply(std::string json, int status) { return {status, "application/json", std::move(json)}; }

Reply page_reply(std::string_view html) {
  return {200,
          "text/html; charset=utf-8",
          std::string(kPageStart).append(html),
          {{"Content-Security-Policy",
            "default-src 'none'; img-src 'self' data: blob:; connect-src 'self'; style-src 'unsafe-inline'; "
            "script-src 'unsafe-inline'"}}};
}

Reply refusal_reply(const Refusal& refusal) {
  Reply reply = json_reply(R"({"success":false, "error":)" + io::json_string(refusal.what()) + "}\n", refusal.status);
  if (refusal.status == 401) reply.headers.emplace_back("WWW-Authenticate", R"(Basic realm="detector")");
  if (refusal.status == 503) reply.headers.emplace_back("Retry-After", "1");
  return reply;
}

}  // namespace detector::server
