#include "server/service.h"

#include <algorithm>
#include <limits>
#include <string_view>
#include <utility>

#include "base/clock.h"
#include "base/joined.h"
#include "base/text.h"
#include "darknet/text_file.h"
#include "detector/system.h"
#include "graph/network.h"
#include "io/device_text.h"
#include "io/escape.h"
#include "io/results.h"
#include "io/usage_error.h"
#include "server/http/peer.h"
#include "server/pages/drop.h"
#include "server/pages/openapi.h"
#include "server/parameters.h"
#include "vision/decode.h"
#include "vision/image_header.h"

namespace detector::server {
namespace {

constexpr const char* kCustomRoute = "/v1/vision/custom/";
constexpr const char* kPictureName = "the picture";

constexpr Metric kRequests = {"detector_requests_total", "counter", "Requests, by route and status."};
constexpr Metric kRequestSeconds = {"detector_request_seconds", "histogram",
                                    "From a request's head to its reply, of those that succeeded."};
constexpr Metric kDetectSeconds = {"detector_detect_seconds", "histogram",
                                   "Resizing, the network and NMS for a picture."};
constexpr Metric kObjects = {"detector_objects_total", "counter", "Boxes that were found, by their best class."};
constexpr Metric kLoad = {"detector_requests_in_queue", "gauge", "Requests that wait or run."};
constexpr Metric kModel = {"detector_model_info", "gauge", "Where and how each model runs, as labels."};

std::deque<ServedModel> start_models(std::vector<ModelSetup> setups) {
  std::deque<ServedModel> models;
  for (ModelSetup& setup : setups) models.emplace_back(std::move(setup));
  return models;
}

std::size_t most_turns(const std::deque<ServedModel>& models) {
  std::size_t turns = 1;
  for (const ServedModel& model : models) turns = std::max(turns, model.turns());
  return turns;
}

std::string model_json(const ServedModel& model) {
  const ModelInfo& info = model.info();
  return concat("{\"name\":", io::json_string(model.name()), ", \"task\":", io::json_string(name_of(info.task)),
                ", \"width\":", info.input.w, ", \"height\":", info.input.h,
                ", \"thresh\":", io::json_number(model.defaults().threshold),
                ", \"device\":", io::json_string(info.device.id),
                ", \"precision\":", io::json_string(io::precision_name(info.precision)), ", \"classes\":[",
                joined(info.names, ", ", io::json_string), "]}");
}

Reply timed_reply(std::string json, const Finding& finding) {
  Reply reply = json_reply(std::move(json));
  reply.headers.emplace_back(
      "Server-Timing", concat("wait;dur=", fixed(finding.wait_ms, 2), ", decode;dur=", fixed(finding.decode_ms, 2),
                              ", detect;dur=", fixed(finding.detect_ms, 2)));
  return reply;
}

}  // namespace

Service::Service(std::vector<ModelSetup> models, const PortOptions& options, HttpOptions http)
    : max_pixels_(options.max_pixels),
      models_(start_models(std::move(models))),
      turnstile_(most_turns(models_), static_cast<std::size_t>(options.queue)) {
  http.port = options.port;
  http.max_body_bytes = options.max_body_bytes;
  http.farewell_ms = std::numeric_limits<double>::infinity();  // Each request has deadlines of its own.
  server_ =
      start_http_server(http, {[this](const Request& request) { return answer(request); },
                               [this](const std::string& path, int status, double ms) { count(path, status, ms); }});
}

const Service::Route* Service::route_of(const std::string& path) {
  static constexpr Route kRoutes[] = {{"/detect", false, true, &Service::detect},
                                      {"/v1/vision/detection", false, true, &Service::deepstack_default},
                                      {"/v1/vision/custom/list", true, true, &Service::deepstack_list},
                                      {kCustomRoute, false, true, &Service::deepstack_custom},
                                      {"/models", true, false, &Service::list_models},
                                      {"/health", true, false, &Service::health},
                                      {"/metrics", true, false, &Service::metrics},
                                      {"/openapi.json", true, false, &Service::description},
                                      {"/", true, false, &Service::page}};
  for (const Route& route : kRoutes) {
    const std::string_view start = route.path;
    if (path.compare(0, start.size(), start) != 0) continue;
    const std::string_view rest = std::string_view(path).substr(start.size());
    if (start == kCustomRoute ? !rest.empty() : rest.empty() || rest == "/") return &route;
  }
  return nullptr;
}

Reply Service::answer(const Request& request) {
  const Route* route = route_of(request.path);
  if (route == nullptr)
    throw Refusal(404, "there is no route " + darknet::quote(request.path), "/openapi.json lists them");
  const bool get = request.method == "GET" || request.method == "HEAD";
  if (!(get && route->get) && !(request.method == "POST" && route->post)) {
    const char* allowed = !route->get ? "POST" : route->post ? "GET, HEAD, POST" : "GET, HEAD";
    Reply reply =
        refusal_reply({405, "this route does not take " + darknet::quote(request.method), concat("use ", allowed)});
    reply.headers.emplace_back("Allow", allowed);
    return reply;
  }
  try {
    return (this->*route->answer)(request);
  } catch (const io::UsageError& error) {
    throw Refusal(400, error.what(), "");
  }
}

// Labels come from our own table, so that no client can make the metrics grow.
void Service::count(const std::string& path, int status, double ms) {
  const Route* route = route_of(path);
  const Labels labels = Labels().with("route", route != nullptr ? route->path : "other");
  const std::lock_guard<std::mutex> lock(mutex_);
  metrics_.add(kRequests, labels.with("code", std::to_string(status)), 1);
  if (status == 200) metrics_.observe(kRequestSeconds, labels, ms / 1000);
}

ServedModel& Service::model_called(const std::string& name) {
  for (ServedModel& model : models_) {
    if (name.empty() || lower_case(name) == lower_case(model.name())) return model;
  }
  throw Refusal(404, "there is no model " + darknet::quote(name),
                "choose from " + joined(models_, ", ", [](const ServedModel& model) { return model.name(); }));
}

void Service::decode(std::string_view file, int channels, Image& image) const try {
  const ImageHeader header = read_image_header(file, kPictureName);
  if (header.width * header.height > max_pixels_) {
    throw Refusal(413,
                  concat("the picture has ", header.width, "x", header.height, " pixels, more than the limit of ",
                         static_cast<double>(max_pixels_) / 1e6, " megapixels"),
                  "shrink it, or raise -max_megapixels");
  }
  decode_image_into(file, kPictureName, format_for_network(channels, kPictureName), image);
} catch (const Refusal&) {
  throw;
} catch (const OversizedImage& error) {
  throw Refusal(413, error.what(), "");
} catch (const Error& error) {
  throw Refusal(400, error.what(), "");
}

Finding Service::find(ServedModel& model, const Request& request, const DetectOptions& options) {
  constexpr double kLongWaitMs = 1000;
  if (request.picture.empty())
    throw Refusal(400, "the request has no picture", "send its bytes as the body, or as the multipart field image");
  Stopwatch watch;
  Finding finding;
  {
    Turnstile::Turn turn(turnstile_);
    finding.wait_ms = watch.lap_ms();
    // Work for clients that have timed out would make the next ones time out too.
    if (finding.wait_ms > kLongWaitMs && may_have_left(request.socket))
      throw Refusal(503, "the client seemed to have given up waiting", "keep the connection open both ways");
    decode(request.picture, model.info().input.c, turn.image());
    finding.width = turn.image().width;
    finding.height = turn.image().height;
    finding.decode_ms = watch.lap_ms();
    DetectResult result = model.detect(turn.image().view(), options, turnstile_.load());
    if (result.failure) std::rethrow_exception(result.failure);
    finding.detections = std::move(result.detections);
    finding.detect_ms = result.times.prepare_ms + result.times.network_ms + result.times.decode_ms;
    finding.wait_ms += std::max(0.0, watch.ms() - finding.detect_ms);
  }
  const Labels labels = Labels().with("model", model.name());
  const std::lock_guard<std::mutex> lock(mutex_);
  metrics_.observe(kDetectSeconds, labels, finding.detect_ms / 1000);
  for (const Detection& detection : finding.detections)
    metrics_.add(kObjects, labels.with("class", model.info().names.at(detection.class_id)), 1);
  return finding;
}

Reply Service::detect(const Request& request) {
  ServedModel& model = model_called(parameter(request, "model"));
  const std::vector<std::string>& names = model.info().names;
  const Finding finding = find(model, request, detect_parameters(request, model.defaults(), names));
  return timed_reply(io::json_line({1, "", finding.width, finding.height}, finding.detections, names), finding);
}

Reply Service::deepstack(ServedModel& model, const Request& request) {
  const DetectOptions options = deepstack_parameters(request, model.defaults());
  const Finding finding = find(model, request, options);
  return timed_reply(deepstack_json(finding, model.info().names, options.max_boxes.value_or(0)), finding);
}

Reply Service::deepstack_default(const Request& request) { return deepstack(models_.front(), request); }

Reply Service::deepstack_custom(const Request& request) {
  std::string name = request.path.substr(std::string_view(kCustomRoute).size());
  if (name.back() == '/') name.pop_back();
  return deepstack(model_called(name), request);
}

Reply Service::deepstack_list(const Request& /*request*/) {
  const auto name = [](const ServedModel& model) { return io::json_string(model.name()); };
  return json_reply(R"({"success":true, "models":[)" + joined(models_, ", ", name) + "]}\n");
}

Reply Service::list_models(const Request& /*request*/) {
  return json_reply("{\"models\":[" + joined(models_, ", ", model_json) + "]}\n");
}

Reply Service::health(const Request& /*request*/) {
  const bool failing =
      std::any_of(models_.begin(), models_.end(), [](const auto& model) { return model.is_failing(); });
  return json_reply(concat(R"({"status":")", failing ? "down" : "ok", R"(", "version":)",
                           io::json_string(build_info().version), ", \"queue\":", turnstile_.load(), "}\n"),
                    failing ? 503 : 200);
}

Reply Service::metrics(const Request& /*request*/) {
  std::unique_lock<std::mutex> lock(mutex_);
  Metrics all = metrics_;
  lock.unlock();
  all.add(kLoad, {}, static_cast<double>(turnstile_.load()));
  for (const ServedModel& model : models_) {
    const ModelInfo& info = model.info();
    const Labels labels = Labels().with("model", model.name()).with("device", info.device.id);
    all.add(kModel, labels.with("precision", io::precision_name(info.precision)), 1);
  }
  return all.reply();
}

// NOLINTBEGIN(readability-convert-member-functions-to-static): the table of routes holds members.
Reply Service::page(const Request& /*request*/) { return page_reply(kDropPage); }

Reply Service::description(const Request& /*request*/) {
  return json_reply(concat(kOpenApiStart, io::json_string(build_info().version), kOpenApiRest));
}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace detector::server
