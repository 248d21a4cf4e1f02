// Requests and replies, as the routes see them.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "detector/error.h"

namespace detector::server {

struct Request {
  std::string method;
  std::string path;  ///< Decoded, and without its query.
  /// Of the query and of a form, but for the API key. The values of one that repeats are joined by commas.
  std::map<std::string, std::string> parameters;
  std::string_view picture;  ///< A form's field `image`, or else the body.
  int socket = -1;           ///< To ask after the client. It stays open as long as the request and its reply last.
};

/// A body that lasts until the connection closes. It is read on the connection's thread.
class Stream {
 public:
  virtual ~Stream() = default;
  /// Waits a short while for bytes, and returns their count, which may be 0. Nothing means the end.
  virtual std::optional<std::size_t> read(char* bytes, std::size_t most) = 0;
};

struct Reply {
  int status = 200;
  std::string type;
  std::string body;
  std::vector<std::pair<std::string, std::string>> headers;
  std::unique_ptr<Stream> stream;  ///< In place of `body`.
};

/// Thrown to answer with that status. Its message goes to the client.
struct Refusal : Error {
  Refusal(int http_status, const std::string& cause, const std::string& remedy)
      : Error(cause, remedy), status(http_status) {}

  int status;
};

/// Both are called on the threads of connections.
struct Site {
  std::function<Reply(const Request&)> answer;
  /// Hears of every reply, also of those to requests that never reached `answer`. May be empty.
  std::function<void(const std::string& path, int status, double ms)> answered;
};

Reply json_reply(std::string json, int status = 200);

/// `html` follows kPageStart. The page may load nothing from elsewhere.
Reply page_reply(std::string_view html);

/// In the form of the DeepStack protocol, which serves every route.
Reply refusal_reply(const Refusal& refusal);

}  // namespace detector::server
