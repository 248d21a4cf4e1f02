// multipart/form-data, as RFC 7578 has it. libmicrohttpd's reader refuses two forms that clients write: .NET's names
// without quotes, and Apache HttpClient's charset after the boundary.
#pragma once

#include <functional>
#include <string_view>

namespace detector::server {

using FieldSink = std::function<void(std::string_view name, std::string_view value)>;

/// Gives each field in turn, as views into `body`. Returns false if the form is damaged or cut short.
bool read_multipart(std::string_view content_type, std::string_view body, const FieldSink& take);

}  // namespace detector::server
