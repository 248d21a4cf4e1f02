// One HTTPS request, through a libcurl that is loaded only now. Our only contact with it.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace detector {

/// The bytes so far and in all; the total is 0 while unknown. It is also called, about once a second, during a stall.
using TransferProgress = std::function<void(std::uint64_t done, std::uint64_t total)>;

struct TransferEnd {
  enum Kind { complete, broken_off, cannot_resume } kind = complete;
  std::string reason;  ///< Why it broke off.
};

/// Gives `receive` the body from byte `offset` on. Certificates are checked, against CURL_CA_BUNDLE or SSL_CERT_FILE if
/// set, and redirects are followed to any host but only over HTTPS. Throws what the callbacks throw, and an Error for a
/// failure that asking again would not cure.
TransferEnd https_get(const std::string& url, std::uint64_t offset,
                      const std::function<void(std::string_view)>& receive, const TransferProgress& progress);

}  // namespace detector
