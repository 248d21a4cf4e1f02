// HTTPS requests, through a libcurl that is loaded only now. Our only contact with it.
//
// Certificates are checked, against CURL_CA_BUNDLE or SSL_CERT_FILE if set. Plain HTTP is spoken only with this
// machine, and only for a request that began so.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace detector {

struct Resource {
  std::string url;
  std::string token = {};  ///< A bearer token. Only the scheme, host and port of `url` get it.
};

/// The bytes so far and in all; the total is 0 while unknown. It is also called, about once a second, during a stall.
using TransferProgress = std::function<void(std::uint64_t done, std::uint64_t total)>;

struct TransferEnd {
  enum Kind { complete, broken_off, cannot_resume } kind = complete;
  std::string reason;  ///< Why it broke off.
};

/// Gives `receive` the body from byte `offset` on. Redirects are followed to any host. Throws what the callbacks throw,
/// and an Error for a failure that asking again would not cure.
TransferEnd https_get(const Resource& resource, std::uint64_t offset,
                      const std::function<void(std::string_view)>& receive, const TransferProgress& progress);

struct HttpReply {
  long status = 0;
  std::map<std::string, std::string> headers;  ///< By name in lower case.
};

/// The server's answer, which may be a refusal, without its body. Redirects are followed while they stay on that
/// server, and their headers count too. Throws what `progress` throws, and an Error if no answer comes.
HttpReply https_head(const Resource& resource, const TransferProgress& progress);

}  // namespace detector
