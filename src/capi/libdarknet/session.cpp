#include "capi/libdarknet/session.h"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <utility>

#include "base/text.h"
#include "capi/libdarknet/failure.h"
#include "capi/libdarknet/pictures.h"
#include "detector/system.h"
#include "engine/readers.h"
#include "graph/resize.h"

namespace detector::shim {
namespace {

/// Darknet's callers pass GPU 0 whether or not they have one, and a build without GPU support ignores any index.
std::string device_name(int gpu) {
  if (gpu < 0) return "cpu";
  return gpu > 0 && build_info().gpu ? concat("cuda:", gpu) : "auto";
}

/// Its outputs are each head's input, then the last layer.
std::shared_ptr<const LoadedModel> load(const std::string& cfg, const std::string& weights, int gpu) {
  ModelOptions options;
  options.device = device_name(gpu);
  options.log = log_to_stderr;
  // Darknet's functions have no argument to carry it.
  const char* allowed = std::getenv("DETECTOR_ALLOW_EXTRA_WEIGHTS");
  options.allow_extra_weights = allowed != nullptr && std::string(allowed) == "1";
  Network network = darknet::load_network(cfg, weights, load_options(options));
  const int last = static_cast<int>(network.layers.size()) - 1;
  for (const Head& head : network.graph.heads) {
    // A head's input need not be a layer, so it is given a number of its own.
    options.output_layers.push_back(static_cast<int>(network.layers.size()));
    network.layers.push_back(head.input);
  }
  options.output_layers.push_back(last);
  return load_model(std::move(network), {cfg, weights, ""}, options);
}

template <class T>
T* copy_of(const T* values, std::size_t count) {
  T* copy = allocate<T>(count);
  std::copy_n(values, count, copy);
  return copy;
}

}  // namespace

Detections::Detections(std::size_t count) : items_(allocate<detection>(count), Free{static_cast<int>(count)}) {}

int score_count(const detection& entry, int classes) {
  return std::max(entry.classes > 0 ? std::min(entry.classes, classes) : classes, 0);
}

void mark_best_class(detection& found, int classes) {
  const float* best = std::max_element(found.prob, found.prob + classes);
  found.best_class_idx = classes > 0 && *best > 0 ? static_cast<int>(best - found.prob) : -1;
}

Session::Session(const std::string& cfg, const std::string& weights, int gpu) : model_(load(cfg, weights, gpu)) {}

float* Session::run(const float* inputs, int count) {
  latest_ = nullptr;
  required(inputs, "the input");
  if (!context_ || count > context_batch_) {
    context_.reset();
    context_.emplace(Model(model_), count);
    context_batch_ = count;
  }
  const ForwardResult& result = context_->forward(inputs, count);
  std::vector<float>& output = outputs_[std::this_thread::get_id()];
  output.clear();
  for (int i = 0; i < count; ++i) {
    const std::vector<float>& values = result.images[i].back().values;
    output.insert(output.end(), values.begin(), values.end());
  }
  latest_ = &result;
  return output.data();
}

float* Session::run(const image& picture, bool letterbox) {
  latest_ = nullptr;
  return run(fit_picture(picture, info().input, letterbox, input_), 1);
}

float* Session::run_batch(const image& tensors, int count) {
  latest_ = nullptr;
  const Shape input = info().input;
  if (std::min({tensors.w, tensors.h, tensors.c}) > 0 && Shape{tensors.c, tensors.h, tensors.w}.size() < input.size()) {
    throw Error(concat("the image is ", tensors.w, "x", tensors.h, "x", tensors.c,
                       ", smaller than the network's input of ", input.w, "x", input.h, "x", input.c),
                "resize each picture to the network's size, and put them end to end");
  }
  return run(tensors.data, count);
}

Detections Session::boxes(int index, float threshold, const Frame& frame) {
  if (latest_ == nullptr) throw Error("the network has no result", "make a prediction that succeeds first");
  if (frame.letterboxed && std::min(frame.width, frame.height) < 1) {
    throw Error(concat("the picture's size is ", frame.width, "x", frame.height), "give the size before the letterbox");
  }
  const int classes = info().classes;
  candidates_.reset(classes);
  std::vector<HeadKind> kinds;
  for (std::size_t head = 0; head < model_->decoders.size(); ++head) {
    const HeadDecoder& decoder = model_->decoders[head];
    const HeadKind kind = decoder.head.formula.kind;
    // Darknet returns every slot of a region head.
    if (!decoder.decode(head_values(latest_->images[index][head]), kind == HeadKind::region ? -1 : threshold,
                        candidates_)) {
      throw Error({model_->files.weights}, concat("NaN or infinity reached layer ", decoder.head.layer),
                  "check the input");
    }
    kinds.resize(candidates_.boxes.size(), kind);
  }

  const Placement placement =
      place_picture(frame.width, frame.height, info().input, darknet_preprocessing(frame.letterboxed));
  const auto across = static_cast<float>(frame.in_pixels ? frame.width : 1);
  const auto down = static_cast<float>(frame.in_pixels ? frame.height : 1);
  Detections result(kinds.size());
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    const Candidate& candidate = candidates_.boxes[i];
    const Box at = undo_placement(candidate.box, placement, info().input);
    detection& found = result.data()[i];
    found.bbox = {at.x * across, at.y * down, at.w * across, at.h * down};
    found.classes = classes;
    found.objectness = kinds[i] == HeadKind::region ? 1 : candidate.objectness;
    found.prob = copy_of(&candidates_.scores[i * classes], classes);
    std::replace_if(
        found.prob, found.prob + classes, [&](float score) { return score <= threshold; }, 0.0F);
    if (kinds[i] == HeadKind::gaussian_yolo) found.uc = copy_of(candidate.uncertainty, 4);
    mark_best_class(found, classes);
  }
  return result;
}

}  // namespace detector::shim
