#include "server/http/exchange.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <sstream>
#include <utility>
#include <vector>

#include "base/text.h"
#include "darknet/text_file.h"
#include "server/http/access.h"
#include "server/http/multipart.h"

namespace detector::server {
namespace {

constexpr const char* kKeyName = "api_key";
constexpr std::size_t kLargestBodiesHeld = 4;
constexpr std::size_t kMostFields = 64;
constexpr std::size_t kMostFieldBytes = 16 << 10;

bool starts_with(const std::string& text, std::string_view start) {
  return lower_case(std::string_view(text).substr(0, start.size())) == start;
}

/// curl calls any body URL-encoded, also a picture.
bool is_url_encoded(std::string_view body) {
  return body.find('=') != std::string_view::npos &&
         std::all_of(body.begin(), body.end(), [](char each) { return each > ' ' && each <= '~'; });
}

std::string unescaped(std::string text) {
  std::replace(text.begin(), text.end(), '+', ' ');
  text.resize(mhd().http_unescape(text.data()));
  return text;
}

Refusal lacks_key() {
  return {401, "the API key is missing or wrong",
          "give it as the header X-API-Key, a Bearer token, a Basic password or the parameter api_key"};
}

}  // namespace

Exchange::Exchange(Gate& gate, MHD_Connection* connection, const char* method, const char* path)
    : gate_(gate), connection_(connection), request_{method, path, {}, {}, socket_of(connection)} {
  announced_bytes_ = std::strtoull(header(MHD_HTTP_HEADER_CONTENT_LENGTH).c_str(), nullptr, 10);
  const std::string type = header(MHD_HTTP_HEADER_CONTENT_TYPE);
  if (starts_with(type, MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA)) kind_ = Body::multipart;
  if (starts_with(type, MHD_HTTP_POST_ENCODING_FORM_URLENCODED) && announced_bytes_ <= kMostFieldBytes)
    kind_ = Body::url_encoded;
  try {
    check_head();
  } catch (const Refusal& refusal) {
    refusal_ = refusal;
  }
}

std::string Exchange::header(const char* name) const {
  const char* value = mhd().lookup_connection_value(connection_, MHD_HEADER_KIND, name);
  return value == nullptr ? "" : std::string(darknet::trim(value));
}

void Exchange::check_head() {
  if (gate_.loopback && !is_local_host(header(MHD_HTTP_HEADER_HOST))) {
    throw Refusal(403, "this port serves only its own machine",
                  "call that localhost or 127.0.0.1, in a proxy's Host header too, or start detector with -bind");
  }
  using Query = std::vector<std::pair<const char*, const char*>>;
  Query query(
      static_cast<std::size_t>(mhd().get_connection_values(connection_, MHD_GET_ARGUMENT_KIND, nullptr, nullptr)));
  query.clear();  // It keeps its room, so that nothing is thrown through C.
  const auto take = [](void* all, MHD_ValueKind /*kind*/, const char* name, const char* value) noexcept {
    static_cast<Query*>(all)->emplace_back(name, value == nullptr ? "" : value);
    return MHD_YES;
  };
  mhd().get_connection_values(connection_, MHD_GET_ARGUMENT_KIND, take, &query);
  for (const auto& [name, value] : query) add_parameter(name, value);
  admitted_ = gate_.options.api_key.empty() || shows_key();
  take_key();
  if (!admitted_ && kind_ == Body::picture) throw lacks_key();
  check_size(announced_bytes_);
}

bool Exchange::shows_key() const {
  constexpr std::string_view kBearer = "bearer ";
  const std::string& key = gate_.options.api_key;
  const std::string authorization = header(MHD_HTTP_HEADER_AUTHORIZATION);
  if (is_the_key(header("X-API-Key"), key)) return true;
  if (starts_with(authorization, kBearer))
    return is_the_key(darknet::trim(std::string_view(authorization).substr(kBearer.size())), key);
  char* password = nullptr;
  const std::unique_ptr<char, void (*)(void*)> user(mhd().basic_auth_get_username_password(connection_, &password),
                                                    mhd().free);
  const std::unique_ptr<char, void (*)(void*)> owned(password, mhd().free);
  return password != nullptr && is_the_key(password, key);
}

void Exchange::take_key() {
  const auto given = request_.parameters.extract(kKeyName);
  admitted_ = admitted_ || (given && is_the_key(given.mapped(), gate_.options.api_key));
}

void Exchange::check_size(std::size_t bytes) const {
  const std::size_t limit = gate_.options.max_body_bytes;
  if (bytes <= limit) return;
  throw Refusal(413, "the body is larger than the limit of " + describe_bytes(static_cast<double>(limit)),
                "send a smaller picture, or raise -max_body_mb of detector serve");
}

// Waiting for a small body keeps the connection, which is cheaper than a new one.
bool Exchange::is_refused_early() const {
  constexpr std::size_t kSmallBytes = 64 << 10;
  return refusal_ && (announced_bytes_ > kSmallBytes || !header(MHD_HTTP_HEADER_EXPECT).empty() ||
                      !header(MHD_HTTP_HEADER_TRANSFER_ENCODING).empty());
}

void Exchange::add(std::string_view bytes) {
  if (refusal_) return;
  try {
    check_size(body_.size() + bytes.size());
    body_.reserve(announced_bytes_);
    body_ += bytes;
    if (!admitted_ && held_bytes_ < kMostFieldBytes) look_for_key();
    charge(body_.size());
  } catch (const Refusal& refusal) {
    refusal_ = refusal;
    *account_ -= std::exchange(held_bytes_, 0);
    std::string().swap(body_);
  }
}

// Most clients send it before the picture.
void Exchange::look_for_key() {
  read_multipart(header(MHD_HTTP_HEADER_CONTENT_TYPE), body_, [this](std::string_view name, std::string_view value) {
    admitted_ = admitted_ || (name == kKeyName && is_the_key(value, gate_.options.api_key));
  });
}

void Exchange::charge(std::size_t bytes) {
  *account_ -= std::exchange(held_bytes_, bytes);
  account_ = admitted_ ? &gate_.held_bytes : &gate_.strangers_bytes;
  if ((*account_ += bytes) > std::max(gate_.options.most_held_bytes, kLargestBodiesHeld * gate_.options.max_body_bytes))
    throw Refusal(503, "too many large bodies are being held", "try again shortly");
}

const Request& Exchange::finish() {
  if (refusal_) throw Refusal(*refusal_);
  try {
    if (!body_.empty()) read_body();
  } catch (const Refusal&) {
    take_key();
    if (admitted_) throw;
  }
  take_key();
  if (!admitted_) throw lacks_key();
  return request_;
}

void Exchange::read_body() {
  if (kind_ == Body::multipart) {
    const auto take = [this](std::string_view name, std::string_view value) { add_part(name, value); };
    if (!read_multipart(header(MHD_HTTP_HEADER_CONTENT_TYPE), body_, take))
      throw Refusal(400, "the form is damaged or cut short", "check the boundary in its Content-Type header");
  } else if (kind_ == Body::url_encoded && is_url_encoded(body_)) {
    std::istringstream fields(body_);
    for (std::string field; std::getline(fields, field, '&');) {
      const std::size_t equals = field.find('=');
      add_parameter(unescaped(field.substr(0, equals)),
                    equals == std::string::npos ? "" : unescaped(field.substr(equals + 1)));
    }
  } else {
    request_.picture = body_;
  }
}

void Exchange::add_part(std::string_view name, std::string_view value) {
  if (name != "image") return add_parameter(name, value);
  if (!request_.picture.empty()) throw Refusal(400, "the form has two pictures", "send one in a request");
  request_.picture = value;
}

void Exchange::add_parameter(std::string_view name, std::string_view value) {
  if (name.empty() && value.empty()) return;  // As in "?&a=1".
  std::string& all = request_.parameters[std::string(name)];
  if (request_.parameters.size() > kMostFields)
    throw Refusal(400, concat("there are over ", kMostFields, " parameters"), "");
  if (all.size() + value.size() > kMostFieldBytes) {
    throw Refusal(400, concat("the field ", darknet::quote(name), " is longer than ", describe_bytes(kMostFieldBytes)),
                  "a picture must be the body, or the multipart field image");
  }
  all.append(all.empty() ? "" : ",").append(value);
}

}  // namespace detector::server
