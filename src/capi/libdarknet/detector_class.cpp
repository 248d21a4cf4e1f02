// Darknet's C++ class.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "backends/cuda/kept_device.h"
#include "capi/libdarknet/pictures.h"
#include "capi/libdarknet/session.h"
#include "darknet/yolo_v2_class.hpp"

namespace {

namespace shim = detector::shim;
using detector::cuda::KeptDevice;

static_assert(sizeof(bbox_t) == 44, "the C# wrappers spell out this layout");

struct State {
  shim::Session session;
  std::map<unsigned, unsigned> last_track_ids;  ///< For each class.
};

/// At its end the host's GPU is current again. Asking for that starts CUDA, which a user of the CPU is spared.
std::optional<KeptDevice> keep_device(int gpu) {
  if (gpu < 0) return std::nullopt;
  return std::optional<KeptDevice>(std::in_place);
}

std::shared_ptr<void> load(const std::string& cfg, const std::string& weights, int gpu) {
  const auto kept = keep_device(gpu);
  return std::shared_ptr<State>(new State{{cfg, weights, gpu}, {}}, [gpu](State* state) {
    const auto kept_at_end = keep_device(gpu);
    delete state;
  });
}

State& state_of(const std::shared_ptr<void>& state) { return *static_cast<State*>(state.get()); }

unsigned whole_pixels(double value) { return value > 0 ? static_cast<unsigned>(std::min(value, 2e9)) : 0; }

std::vector<bbox_t> best_boxes(shim::Session& session, int index, int width, int height, float threshold, float nms) {
  constexpr float kUnknown = std::numeric_limits<float>::quiet_NaN();
  const shim::Detections all = session.boxes(index, threshold, {});
  if (nms != 0) do_nms_sort(all.data(), all.size(), session.info().classes, nms);
  std::vector<bbox_t> boxes;
  for (const detection& found : all) {
    const int best = found.best_class_idx;
    if (best < 0) continue;
    const auto [x, y, w, h] = found.bbox;
    boxes.push_back({whole_pixels((x - w / 2.0) * width), whole_pixels((y - h / 2.0) * height),
                     whole_pixels(w * static_cast<float>(width)), whole_pixels(h * static_cast<float>(height)),
                     found.prob[best], static_cast<unsigned>(best), 0, 0, kUnknown, kUnknown, kUnknown});
  }
  return boxes;
}

/// Between the centres, in whole pixels.
double distance(const bbox_t& a, const bbox_t& b) {
  const auto centre = [](unsigned corner, unsigned size) { return corner + std::floor(size / 2.0); };
  return std::floor(std::hypot(centre(a.x, a.w) - centre(b.x, b.w), centre(a.y, a.h) - centre(b.y, b.h)));
}

struct Claim {
  double distance = 0;
  const bbox_t* earlier = nullptr;
};

/// Hands the earlier box's id to the nearest box of its class that has no nearer claim.
void pass_id(const bbox_t& earlier, int max_distance, std::vector<bbox_t>& boxes, std::vector<Claim>& claims) {
  std::size_t heir = boxes.size();
  double nearest = max_distance;
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    if (boxes[i].obj_id != earlier.obj_id) continue;
    if (boxes[i].track_id == earlier.track_id) return;
    const double apart = distance(earlier, boxes[i]);
    if (apart >= nearest || apart >= claims[i].distance) continue;
    nearest = apart;
    heir = i;
  }
  if (heir == boxes.size()) return;
  claims[heir] = {nearest, &earlier};
  boxes[heir].track_id = earlier.track_id;
}

}  // namespace

Detector::Detector(std::string cfg, std::string weights, int gpu_id, int /*batch_size*/)
    : state_(load(cfg, weights, gpu_id)),
      cfg_(std::move(cfg)),
      weights_(std::move(weights)),
      cur_gpu_id(gpu_id),
      wait_stream(false) {}

Detector::~Detector() = default;

std::vector<bbox_t> Detector::detect(std::string path, float thresh, bool use_mean) {
  const int channels = get_net_color_depth();
  const shim::Picture picture(detector::load_image(path, channels), channels);
  const image view = picture.view();
  return detect(image_t{view.h, view.w, view.c, view.data}, thresh, use_mean);
}

std::vector<bbox_t> Detector::detect(image_t picture, float thresh, bool /*use_mean*/) {
  shim::Session& session = state_of(state_).session;
  const auto turn = session.take_turn();
  const auto kept = keep_device(cur_gpu_id);
  session.run(image{picture.w, picture.h, picture.c, picture.data}, false);
  return best_boxes(session, 0, picture.w, picture.h, thresh, nms);
}

std::vector<std::vector<bbox_t>> Detector::detectBatch(image_t tensors, int batch_size, int width, int height,
                                                       float thresh, bool make_nms) {
  shim::Session& session = state_of(state_).session;
  const auto turn = session.take_turn();
  const auto kept = keep_device(cur_gpu_id);
  session.run_batch({tensors.w, tensors.h, tensors.c, tensors.data}, batch_size);
  std::vector<std::vector<bbox_t>> each(batch_size);
  for (int i = 0; i < batch_size; ++i) each[i] = best_boxes(session, i, width, height, thresh, make_nms ? nms : 0);
  return each;
}

image_t Detector::load_image(std::string path) {
  const image loaded = shim::Picture(detector::load_image(path)).release();
  return {loaded.h, loaded.w, loaded.c, loaded.data};
}

void Detector::free_image(image_t picture) { std::free(picture.data); }

int Detector::get_net_width() const { return state_of(state_).session.info().input.w; }
int Detector::get_net_height() const { return state_of(state_).session.info().input.h; }
int Detector::get_net_color_depth() const { return state_of(state_).session.info().input.c; }

void* Detector::get_cuda_context() {
  return state_of(state_).session.info().device.id == "cpu" ? nullptr : cuda_get_context();
}

std::vector<bbox_t> Detector::tracking_id(std::vector<bbox_t> boxes, bool change_history, int frames_story,
                                          int max_dist) {
  std::vector<Claim> claims(boxes.size(), Claim{static_cast<double>(max_dist)});
  for (const std::vector<bbox_t>& frame : history_) {
    for (const bbox_t& earlier : frame) pass_id(earlier, max_dist, boxes, claims);
  }
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    bbox_t& found = boxes[i];
    if (const bbox_t* earlier = claims[i].earlier) {
      found.w = (found.w + earlier->w) / 2;
      found.h = (found.h + earlier->h) / 2;
    }
    if (found.track_id == 0) found.track_id = ++state_of(state_).last_track_ids[found.obj_id];
  }
  if (change_history) {
    history_.push_front(boxes);
    history_.resize(std::min<std::size_t>(history_.size(), std::max(frames_story, 0)));
  }
  return boxes;
}
