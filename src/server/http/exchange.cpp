#include "server/http/exchange.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <memory>
#include <utility>

#include "base/text.h"
#include "darknet/text_file.h"
#include "server/http/access.h"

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

/// .NET writes `name=image`, as the standard allows, and libmicrohttpd knows only `name="image"`.
std::string with_quoted_names(std::string_view form) {
  constexpr std::string_view kStart = "\r\nContent-Disposition: form-data; name=";
  std::string quoted;
  quoted.reserve(form.size());
  for (std::size_t at = form.find(kStart); at != std::string_view::npos; at = form.find(kStart)) {
    quoted += form.substr(0, at + kStart.size());
    form.remove_prefix(at + kStart.size());
    const std::string_view name = form.substr(0, form.find_first_of("\";\r"));
    if (!name.empty()) quoted.append("\"").append(name).append("\"");
    form.remove_prefix(name.size());
  }
  return quoted.append(form);
}

}  // namespace

Exchange::Exchange(Gate& gate, MHD_Connection* connection, const char* method, const char* path)
    : gate_(gate), connection_(connection), request_{method, path, {}, {}, socket_of(connection)} {
  announced_bytes_ = std::strtoull(header(MHD_HTTP_HEADER_CONTENT_LENGTH).c_str(), nullptr, 10);
  const std::string type = header(MHD_HTTP_HEADER_CONTENT_TYPE);
  // curl calls any body URL-encoded, also a picture. Only DeepStack's clients mean it.
  is_form_ = starts_with(type, MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA) ||
             (starts_with(type, MHD_HTTP_POST_ENCODING_FORM_URLENCODED) && starts_with(request_.path, "/v1/"));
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
    static_cast<Exchange*>(self)->add_field(name, true, value == nullptr ? "" : value);
    return MHD_YES;
  };
  mhd().get_connection_values(connection_, MHD_GET_ARGUMENT_KIND, take, this);
  admitted_ = gate_.options.api_key.empty() || shows_key();
  take_key();
  if (!admitted_ && !is_form_) throw lacks_key();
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
  if (!refusal_ && is_form_ && !body_.empty()) read_form();
  if (!refusal_ && !is_form_) request_.picture = std::move(body_);
  take_key();
  if (refusal_) throw Refusal(*refusal_);
  if (!admitted_) throw lacks_key();
  return request_;
}

void Exchange::read_form() {
  constexpr std::size_t kBufferBytes = 16 << 10;
  const std::string form = with_quoted_names(std::exchange(body_, {}));
  const auto take = [](void* self, MHD_ValueKind /*kind*/, const char* name, const char* /*file*/, const char* /*type*/,
                       const char* /*encoding*/, const char* bytes, std::uint64_t offset, std::size_t size) noexcept {
    auto& exchange = *static_cast<Exchange*>(self);
    exchange.add_field(name == nullptr ? "" : name, offset == 0, {bytes, size});
    return exchange.refusal_ ? MHD_NO : MHD_YES;
  };
  MHD_PostProcessor* parser = mhd().create_post_processor(connection_, kBufferBytes, take, this);
  bool sound = parser != nullptr;
  if (sound) {
    sound = mhd().post_process(parser, form.data(), form.size()) == MHD_YES;
    // Only this tells a multipart form that is cut short. It also faults a URL-encoded one that ends in a bare name.
    sound = mhd().destroy_post_processor(parser) == MHD_YES && sound;
  }
  if (!sound && !refusal_)
    refusal_.emplace(400, "the form is damaged or cut short", "check the boundary in its Content-Type header");
}

// It is called from C, so it throws nothing.
void Exchange::add_field(const char* name, bool starts, std::string_view bytes) try {
  if (std::string_view(name) == "image" && held_bytes_ > 0) {
    if (starts && !request_.picture.empty()) throw Refusal(400, "the form has two pictures", "send one in a request");
    request_.picture.reserve(held_bytes_);
    request_.picture += bytes;
    return;
  }
  std::string& value = request_.parameters[name];
  if (request_.parameters.size() > kMostFields)
    throw Refusal(400, concat("there are over ", kMostFields, " parameters"), "");
  if (value.size() + bytes.size() > kMostFieldBytes) {
    throw Refusal(400, concat("the field ", darknet::quote(name), " is longer than ", describe_bytes(kMostFieldBytes)),
                  "a picture's field must be called image");
  }
  value.append(starts && !value.empty() ? "," : "").append(bytes);
} catch (const Refusal& refusal) {
  refusal_ = refusal;
} catch (const std::exception&) {
  refusal_.emplace(503, "there is not enough memory for the request", "try again shortly");
}

}  // namespace detector::server
