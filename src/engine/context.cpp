#include "detector/context.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/clock.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/loaded_model.h"
#include "engine/model_defaults.h"
#include "engine/overflow.h"
#include "engine/synthetic_image.h"
#include "graph/resize.h"
#include "vision/postprocess.h"
#include "vision/thresholds.h"

namespace detector {
namespace {

void check_image(const ImageView& image) {
  if (image.pixels == nullptr || image.width <= 0 || image.height <= 0) {
    throw Error(concat("the image is empty (", image.width, "x", image.height, ")"), "check that it was read");
  }
  if (Shape{1, image.height, image.width}.pixels() > kMaxImagePixels) {
    throw Error(concat("the image is ", image.width, "x", image.height, ", above the limit of ",
                       kMaxImagePixels / 1'000'000, " megapixels"),
                "scale it down");
  }
  if (row_bytes(image) < static_cast<std::size_t>(image.width) * bytes_per_pixel(image.format)) {
    throw Error(concat("a row of ", image.width, " pixels does not fit row_bytes=", image.row_bytes),
                "give the distance between rows in bytes, or 0 for packed rows");
  }
}

}  // namespace

class Context::State {
 public:
  State(std::shared_ptr<const LoadedModel> model, int batch) : model_(std::move(model)), batch_(batch) {
    if (batch < 1 || batch > kMaxBatch)
      throw Error(concat("the batch is ", batch), concat("choose from 1 to ", kMaxBatch));
    executor_ = model_->plan->open(batch);
    const HeadFormula head = model_->decoders.empty() ? HeadFormula() : model_->decoders.front().head.formula;
    postprocessor_ = {model_->info.input, head, model_->preprocessing, model_->postprocessing};
  }

  void submit(const std::vector<ImageView>& images, const DetectOptions& options) {
    if (in_flight_ == kMaxInFlight) throw Error(concat(kMaxInFlight, " batches are in flight"), "call wait() first");
    Job& job = jobs_.at((oldest_ + in_flight_) % kMaxInFlight);
    job.images = images;
    job.options = with_model_defaults(options, model_->info);
    check_options(job.options);
    job.request = frames_request(job.images.data(), job.images.size());
    job.request.threshold = lowest_threshold(job.options);
    job.request.prototypes = options.masks;
    executor_->submit(job.request);
    ++in_flight_;
  }

  BatchResult wait() {
    if (in_flight_ == 0) throw Error("there is no batch to wait for", "call submit() first");
    const Job& job = jobs_.at(oldest_);
    oldest_ = (oldest_ + 1) % kMaxInFlight;
    --in_flight_;
    ImageErrors errors = finish(job.request);

    const Stopwatch watch;
    BatchResult result{std::vector<std::vector<Detection>>(job.images.size()), response_.times};
    for (std::size_t i = 0; i < job.images.size(); ++i) {
      if (!errors.empty() && errors[i]) continue;
      const ImageView& image = job.images[i];
      result.images[i] = postprocessor_.run(response_.candidates[i], image.width, image.height, job.options);
    }
    result.times.decode_ms += watch.ms();
    if (!errors.empty()) throw ImagesFailed(std::move(errors), std::move(result));
    return result;
  }

  const ForwardResult& forward(const Request& request) {
    require_idle();
    if (request.count > most_forwarded_) {
      const auto more = static_cast<double>(request.count - most_forwarded_);
      require_memory(more * static_cast<double>(model_->output_values) * sizeof(float), "the output tensors");
      most_forwarded_ = request.count;
    }
    executor_->submit(request);
    // The tensors go back and forth, so that their memory is reused.
    std::swap(forward_result_.images, response_.tensors);
    if (const ImageErrors errors = finish(request); !errors.empty()) throw Error(first_error(errors));
    std::swap(forward_result_.images, response_.tensors);
    forward_result_.times = response_.times;
    return forward_result_;
  }

  std::vector<StepProfile> profile(int runs) {
    require_idle();
    if (runs < 1) throw Error(concat("the number of runs is ", runs), "give 1 or more");
    const Shape input = model_->info.input;
    require_memory(static_cast<double>(input.size()) * (batch_ + 1) * sizeof(float), "the batch's inputs");
    const Tensor picture = photograph_like_tensor(input, 1);
    std::vector<float> inputs;
    inputs.reserve(input.size() * batch_);
    for (int i = 0; i < batch_; ++i) inputs.insert(inputs.end(), picture.values.begin(), picture.values.end());
    return executor_->profile(tensors_request(inputs.data(), batch_), runs);
  }

  std::vector<double> floors_ms() const {
    std::vector<double> floors = model_->plan->floors_ms();
    for (double& floor : floors) floor *= batch_;
    return floors;
  }

  Request frames_request(const ImageView* images, std::size_t count) const {
    check_count(static_cast<std::ptrdiff_t>(count));
    const int channels = model_->info.input.c;
    if (channels > kMaxPictureChannels) {
      throw Error(
          {model_->files.cfg},
          concat("channels=", channels, " cannot be filled from a picture, which has at most ", kMaxPictureChannels),
          "pass tensors to Context::forward");
    }
    std::for_each(images, images + count, check_image);
    return {static_cast<int>(count), images, nullptr, model_->preprocessing, std::nullopt};
  }

  Request tensors_request(const float* inputs, int count) const {
    check_count(count);
    if (inputs == nullptr) throw Error("the input is null", "pass channel-major floats");
    return {count, nullptr, inputs, {}, std::nullopt};
  }

  void require_idle() const {
    if (in_flight_ > 0) throw Error("a submitted batch is still in flight", "call wait() first");
  }

 private:
  struct Job {
    std::vector<ImageView> images;
    DetectOptions options;
    Request request;
  };

  void check_count(std::ptrdiff_t count) const {
    if (count >= 1 && count <= batch_) return;
    throw Error(concat("the call carries ", count, " images, but the context takes from 1 to ", batch_),
                "open the context with the batch size that you need");
  }

  void check_options(const DetectOptions& options) const {
    const int classes = model_->info.classes;
    if (classes == 0) {
      throw Error({model_->files.cfg}, "the network has no [yolo], [Gaussian_yolo] or [region] layer to give boxes",
                  "use a detector's .cfg");
    }
    check_thresholds(options);
    check_ignore_zones(options);
    if (!(options.nms >= 0 && options.nms <= 1)) {
      throw Error(concat("the NMS limit is ", options.nms), "give a value from 0 to 1");
    }
    if (options.max_boxes.value_or(0) < 0) {
      throw Error(concat("the most boxes to keep is ", *options.max_boxes), "give 1 or more, or 0 to keep all");
    }
    const auto check_class = [&](int id) {
      if (id < 0 || id >= classes)
        throw Error(concat("there is no class ", id), concat("choose from 0 to ", classes - 1));
    };
    for (const int id : options.classes) check_class(id);
    for (const auto& [id, threshold] : options.class_thresholds) check_class(id);
  }

  // Fills `response_` with the results of the oldest request, which are finite for each image that has no error.
  ImageErrors finish(const Request& request) {
    response_.non_finite_layers.clear();
    executor_->wait(response_);
    return overflows_.mend(request, response_);
  }

  std::shared_ptr<const LoadedModel> model_;
  int batch_;
  std::unique_ptr<Executor> executor_;
  OverflowHandler overflows_{*model_};
  std::array<Job, kMaxInFlight> jobs_;
  int oldest_ = 0;
  int in_flight_ = 0;
  int most_forwarded_ = 0;  // Asking for the memory available is too slow for every call.
  Postprocessor postprocessor_;
  Response response_;
  ForwardResult forward_result_;
};

Context::Context(const Model& model, int batch) : state_(std::make_unique<State>(model.loaded_, batch)) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

std::vector<Detection> Context::detect(const ImageView& image, const DetectOptions& options) {
  state_->require_idle();
  submit({image}, options);
  return std::move(wait().images.front());
}

void Context::submit(const std::vector<ImageView>& images, const DetectOptions& options) {
  state_->submit(images, options);
}

BatchResult Context::wait() { return state_->wait(); }

const ForwardResult& Context::forward(const float* inputs, int count) {
  return state_->forward(state_->tensors_request(inputs, count));
}

const ForwardResult& Context::forward(const ImageView& image) {
  return state_->forward(state_->frames_request(&image, 1));
}

std::vector<StepProfile> Context::profile(int runs) { return state_->profile(runs); }

std::vector<double> Context::floors_ms() const { return state_->floors_ms(); }

}  // namespace detector
