#include "engine/overflow.h"

#include <algorithm>
#include <cstddef>
#include <string>

#include "base/error.h"
#include "base/text.h"

namespace detector {
namespace {

std::string place_of(int layer) { return layer < 0 ? "the input" : concat("layer ", layer); }

std::string overflow_in(int layer) { return "FP16 overflowed in " + place_of(layer); }

Request one_image_of(Request request, int image, const Shape& input) {
  request.count = 1;
  if (request.frames != nullptr) request.frames += image;
  if (request.tensors != nullptr) request.tensors += input.size() * image;
  return request;
}

}  // namespace

const Error& first_error(const ImageErrors& errors) {
  return **std::find_if(errors.begin(), errors.end(), [](const auto& error) { return error.has_value(); });
}

ImageErrors OverflowHandler::mend(const Request& request, Response& response) {
  if (!response.non_finite_layer) return {};
  const int first_layer = *response.non_finite_layer;
  const Precision precision = model_.current_info().precision;
  const bool fp16 = precision == Precision::fp16;
  const bool can_redo = fp16 && model_.fp32_plan;
  const auto failure = [&](int layer) {
    if (precision == Precision::half) {
      return Error(weights_file(), concat("16-bit arithmetic gave NaN or infinity in or before ", place_of(layer)),
                   "use the precision fp32, and if it appears there too, check the input and the weights");
    }
    return fp16 ? Error(weights_file(), overflow_in(layer), "use the precision auto or fp32") : non_finite(layer);
  };
  std::vector<std::optional<int>> layers = response.non_finite_layers;
  if (layers.empty()) {
    if (!can_redo) throw ImageError(failure(first_layer));
    layers.assign(request.count, first_layer);
  }
  if (can_redo) {
    const std::ptrdiff_t frames = request.count - std::count(layers.begin(), layers.end(), std::nullopt);
    warn(model_.log, weights_file(),
         concat(overflow_in(first_layer), ", so ", frames == 1 ? "this frame is" : concat(frames, " frames are"),
                " redone in FP32"),
         "if that happens often, use the precision fp32");
  }

  ImageErrors errors;
  for (int image = 0; image < request.count; ++image) {
    const std::optional<int> layer = layers.at(image);
    if (!layer) continue;
    const std::optional<Error> error = can_redo ? redo(request, image, *layer, response) : failure(*layer);
    if (!error) continue;
    errors.resize(request.count);
    errors[image].emplace(*error);
  }
  return errors;
}

std::optional<Error> OverflowHandler::redo(const Request& request, int image, int layer, Response& response) {
  try {
    if (!fp32_executor_) fp32_executor_ = model_.fp32_plan->open(1);
    fp32_executor_->submit(one_image_of(request, image, model_.info.input));
    fp32_executor_->wait(redone_);
  } catch (const Error& error) {
    return Error(weights_file(), concat(overflow_in(layer), ", and the frame cannot be redone in FP32: ", error.what()),
                 "");
  }
  response.times.network_ms += redone_.times.network_ms;
  if (redone_.non_finite_layer) return non_finite(*redone_.non_finite_layer);
  const auto take = [&](auto& all, auto& one) {
    all.resize(request.count);
    std::swap(all[image], one.front());
  };
  request.threshold ? take(response.candidates, redone_.candidates) : take(response.tensors, redone_.tensors);
  return std::nullopt;
}

Error OverflowHandler::non_finite(int layer) const {
  return {
      weights_file(), "NaN or infinity appeared in " + place_of(layer),
      concat("check the input, and that these weights ", model_.files.weights.empty() ? "" : "belong to this .cfg and ",
             "come from a training that converged")};
}

Location OverflowHandler::weights_file() const {
  return {model_.files.weights.empty() ? model_.files.cfg : model_.files.weights};
}

}  // namespace detector
