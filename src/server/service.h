// `detector serve`: its routes, over its models.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "server/deepstack.h"
#include "server/metrics.h"
#include "server/options.h"
#include "server/served_model.h"
#include "server/turnstile.h"

namespace detector::server {

/// Its destructor finishes the requests that were accepted.
class Service {
 public:
  /// There is at least one model, and the first is the default. It serves once this returns. Throws Error.
  Service(std::vector<ModelSetup> models, const PortOptions& options, HttpOptions http);

  const HttpServer& server() const { return *server_; }

 private:
  struct Route {
    const char* path;  ///< One that ends in a slash, other than the root, is followed by a name.
    bool get;
    bool post;
    Reply (Service::*answer)(const Request&);
  };

  static const Route* route_of(const std::string& path);
  Reply answer(const Request& request);
  void count(const std::string& path, int status, double ms);

  ServedModel& model_called(const std::string& name);
  Finding find(ServedModel& model, const Request& request, const DetectOptions& options);
  void decode(std::string_view file, int channels, Image& image) const;
  Reply deepstack(ServedModel& model, const Request& request);

  Reply detect(const Request& request);
  Reply deepstack_default(const Request& request);
  Reply deepstack_custom(const Request& request);
  Reply deepstack_list(const Request& request);
  Reply list_models(const Request& request);
  Reply health(const Request& request);
  Reply metrics(const Request& request);
  Reply page(const Request& request);
  Reply description(const Request& request);

  const std::size_t max_pixels_;
  std::deque<ServedModel> models_;
  Turnstile turnstile_;
  std::mutex mutex_;  // Guards `metrics_`.
  Metrics metrics_;
  std::unique_ptr<HttpServer> server_;
};

}  // namespace detector::server
