#include "server/http/exchange.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

#include "base/text.h"
#include "darknet/text_file.h"
#include "server/http/access.h"
#include "server/http/multipart.h"

namespace detector::server {
namespace {

constexpr std::size_t kLeastHeldBytes = std::size_t{256} << 20;
constexpr std::size_t kLargestBodiesHeld = 4;
constexpr std::size_t kMostFields = 64;
constexpr std::size_t kMostFieldBytes = 16 << 10;

bool starts_with(const std::string& text, std::string_view start) {
  return lower_case(std::string_view(text).substr(0, start.size())) == start;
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
  // curl calls any body URL-encoded, also a picture. Only DeepStack's clients mean it.
  if (starts_with(type, MHD_HTTP_POST_ENCODING_FORM_URLENCODED) && starts_with(request_.path, "/v1/"))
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
  const auto take = [](void* self, MHD_ValueKind /*kind*/, const char* name, const char* value) noexcept {
    static_cast<Exchange*>(self)->add_from_c(name, true, value == nullptr ? "" : value);
    return MHD_YES;
  };
  mhd().get_connection_values(connection_, MHD_GET_ARGUMENT_KIND, take, this);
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
  const auto given = request_.parameters.extract("api_key");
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
    held_bytes_ += bytes.size();
    if ((gate_.held_bytes += bytes.size()) >
        std::max(kLeastHeldBytes, kLargestBodiesHeld * gate_.options.max_body_bytes))
      throw Refusal(503, "too many large bodies are being held", "try again shortly");
    body_.reserve(announced_bytes_);
    body_ += bytes;
  } catch (const Refusal& refusal) {
    refusal_ = refusal;
    gate_.held_bytes -= std::exchange(held_bytes_, 0);
    std::string().swap(body_);
  }
}

const Request& Exchange::finish() {
  if (!refusal_ && !body_.empty()) read_body();
  take_key();
  if (refusal_) throw Refusal(*refusal_);
  if (!admitted_) throw lacks_key();
  return request_;
}

void Exchange::read_body() {
  if (kind_ == Body::picture) {
    request_.picture = body_;
  } else if (kind_ == Body::url_encoded) {
    read_url_encoded();
  } else if (!read_multipart(header(MHD_HTTP_HEADER_CONTENT_TYPE), body_,
                             [this](auto name, auto value) { add_part(name, value); })) {
    throw Refusal(400, "the form is damaged or cut short", "check the boundary in its Content-Type header");
  }
}

void Exchange::add_part(std::string_view name, std::string_view value) {
  if (name != "image") return add_parameter(name, true, value);
  if (!request_.picture.empty()) throw Refusal(400, "the form has two pictures", "send one in a request");
  request_.picture = value;
}

void Exchange::read_url_encoded() {
  constexpr std::size_t kBufferBytes = 1024;
  if (body_.size() > kMostFieldBytes)
    throw Refusal(400, "a URL-encoded form cannot hold a picture", "send it as the multipart field image");
  const auto take = [](void* self, MHD_ValueKind /*kind*/, const char* name, const char* /*file*/, const char* /*type*/,
                       const char* /*encoding*/, const char* bytes, std::uint64_t offset, std::size_t size) noexcept {
    static_cast<Exchange*>(self)->add_from_c(name, offset == 0, {bytes, size});
    return MHD_YES;
  };
  MHD_PostProcessor* parser = mhd().create_post_processor(connection_, kBufferBytes, take, this);
  if (parser == nullptr) throw std::bad_alloc();
  mhd().post_process(parser, body_.data(), body_.size());
  mhd().destroy_post_processor(parser);
}

void Exchange::add_parameter(std::string_view name, bool starts, std::string_view bytes) {
  std::string& value = request_.parameters[std::string(name)];
  if (request_.parameters.size() > kMostFields)
    throw Refusal(400, concat("there are over ", kMostFields, " parameters"), "");
  if (value.size() + bytes.size() > kMostFieldBytes) {
    throw Refusal(400, concat("the field ", darknet::quote(name), " is longer than ", describe_bytes(kMostFieldBytes)),
                  "a picture's field must be called image");
  }
  value.append(starts && !value.empty() ? "," : "").append(bytes);
}

void Exchange::add_from_c(const char* name, bool starts, std::string_view bytes) noexcept try {
  if (!refusal_) add_parameter(name, starts, bytes);
} catch (const Refusal& refusal) {
  refusal_ = refusal;
}

}  // namespace detector::server
