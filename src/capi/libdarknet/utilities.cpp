// The C functions that need no network: JSON, ranking, the clock and the CUDA context.
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "capi/libdarknet/failure.h"
#include "capi/libdarknet/session.h"
#include "io/results.h"

namespace shim = detector::shim;

char* detection_to_json(const detection* detections, int count, int classes, char** names, long long frame_id,
                        const char* filename) {
  return shim::attempt<char*>(nullptr, [&] {
    std::vector<std::string> known;
    for (int id = 0; id < classes; ++id)
      known.emplace_back(shim::required(shim::required(names, "the names")[id], "a name"));
    std::vector<detector::Detection> objects;
    for (int i = 0; detections != nullptr && i < count; ++i) {
      detector::Detection& object = objects.emplace_back();
      object.box = shim::box_of(detections[i]);
      for (int id = 0; id < shim::score_count(detections[i], classes); ++id) {
        if (detections[i].prob[id] > 0) object.scores.push_back({id, detections[i].prob[id]});
      }
    }
    return shim::copy_text(detector::io::json_frame({frame_id, filename == nullptr ? "" : filename}, objects, known));
  });
}

void top_k(const float* values, int count, int k, int* indices) {
  if (indices == nullptr || k < 1) return;
  std::fill_n(indices, k, -1);
  shim::attempt(false, [&] {
    std::vector<int> all(std::max(count, 0));
    std::iota(all.begin(), all.end(), 0);
    const auto rank = [&](int i) {
      const float value = shim::required(values, "the array")[i];
      return std::pair(std::isnan(value) ? INFINITY : -value, i);
    };
    std::partial_sort_copy(all.begin(), all.end(), indices, indices + k,
                           [&](int a, int b) { return rank(a) < rank(b); });
    return true;
  });
}

double get_time_point() {
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void* cuda_get_context() {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (driver == nullptr) return nullptr;
  void* context = nullptr;
  const auto current_context = reinterpret_cast<int (*)(void**)>(dlsym(driver, "cuCtxGetCurrent"));
  if (current_context != nullptr) current_context(&context);
  dlclose(driver);
  return context;
}
