// The C functions that load and run networks.
#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "capi/libdarknet/failure.h"
#include "capi/libdarknet/handles.h"
#include "darknet/data_file.h"
#include "darknet/names.h"

namespace detector::shim {
namespace {

static_assert(sizeof(void*) != 8 || (sizeof(detection) == 88 && sizeof(image) == 24 && sizeof(det_num_pair) == 16),
              "darknet.py spells out these layouts");

std::atomic<int> chosen_gpu{0};

float* predict_picture(network* net, const image& picture, bool letterbox) {
  return attempt<float*>(nullptr, [&] {
    const Turn session(net);
    if (net->batch != 1) net->batch = 1;  // Other threads may be copying the struct, so it is not written needlessly.
    return session->run(picture, letterbox);
  });
}

metadata read_metadata(const std::string& path) {
  constexpr int kDefaultClasses = 2;
  const darknet::DataFile data = darknet::read_data_file(path, log_to_stderr);
  const int classes = data.classes.value_or(kDefaultClasses);
  // Scripts read `classes` names whatever the file holds.
  const std::vector<std::string> names = darknet::class_names(data.names, classes, log_to_stderr);
  char** copies = allocate<char*>(classes);
  try {
    for (int id = 0; id < classes; ++id) copies[id] = copy_text(names[id]);
  } catch (...) {
    free_ptrs(reinterpret_cast<void**>(copies), classes);
    throw;
  }
  return {classes, copies};
}

}  // namespace
}  // namespace detector::shim

namespace shim = detector::shim;

network* load_network_custom(const char* cfg, const char* weights, int /*clear*/, int batch) {
  return shim::attempt<network*>(nullptr, [&] {
    return shim::open_handle(
        std::make_shared<shim::Session>(shim::required(cfg, "the path of the .cfg"),
                                        shim::required(weights, "the path of the weights"), shim::chosen_gpu),
        batch);
  });
}

network* load_network(const char* cfg, const char* weights, int clear) {
  return load_network_custom(cfg, weights, clear, 0);
}

void free_network_ptr(network* net) {
  if (net != nullptr) shim::close_handle(*net);
}

void set_batch_network(network* net, int batch) {
  shim::attempt(false, [&] {
    const shim::Turn session(net);
    if (batch < 1) throw detector::Error("the batch is " + std::to_string(batch), "give 1 or more");
    net->batch = batch;
    return true;
  });
}

int network_width(network* net) { return net == nullptr ? 0 : net->w; }

int network_height(network* net) { return net == nullptr ? 0 : net->h; }

metadata get_metadata(const char* data_file) {
  return shim::attempt(metadata{}, [&] { return shim::read_metadata(shim::required(data_file, "the path")); });
}

void free_ptrs(void** pointers, int count) {
  for (int i = 0; pointers != nullptr && i < count; ++i) std::free(pointers[i]);
  std::free(pointers);
}

float* network_predict_ptr(network* net, const float* input) {
  return shim::attempt<float*>(nullptr, [&] {
    const shim::Turn session(net);
    return session->run(input, net->batch);
  });
}

float* network_predict_image(network* net, image picture) { return shim::predict_picture(net, picture, false); }

float* network_predict_image_letterbox(network* net, image picture) {
  return shim::predict_picture(net, picture, true);
}

detection* get_network_boxes(network* net, int w, int h, float thresh, float /*hier*/, int* /*map*/, int relative,
                             int* num, int letter) {
  if (num != nullptr) *num = 0;
  return shim::attempt<detection*>(nullptr, [&] {
    shim::Detections found = shim::Turn(net)->boxes(0, thresh, {w, h, letter != 0, relative == 0});
    if (num != nullptr) *num = found.size();
    return found.release();
  });
}

detection* make_network_boxes(network* net, float thresh, int* num) {
  int count = 0;
  detection* boxes = get_network_boxes(net, 1, 1, thresh, 0, nullptr, 1, &count, 0);
  for (int i = 0; i < count; ++i) {
    detection& found = boxes[i];
    found.bbox = {};
    found.objectness = 0;
    found.best_class_idx = -1;
    std::fill_n(found.prob, found.classes, 0.0F);
    if (found.uc != nullptr) std::fill_n(found.uc, 4, 0.0F);
  }
  if (num != nullptr) *num = count;
  return boxes;
}

void free_detections(detection* detections, int count) {
  for (int i = 0; detections != nullptr && i < count; ++i) {
    const detection& found = detections[i];
    for (float* array : {found.prob, found.mask, found.uc, found.embeddings}) std::free(array);
  }
  std::free(detections);
}

det_num_pair* network_predict_batch(network* net, image tensors, int batch, int w, int h, float thresh, float /*hier*/,
                                    int* /*map*/, int relative, int letter) {
  return shim::attempt<det_num_pair*>(nullptr, [&] {
    const shim::Turn session(net);
    session->run_batch(tensors, batch);
    std::vector<shim::Detections> each;
    each.reserve(batch);
    for (int i = 0; i < batch; ++i) each.push_back(session->boxes(i, thresh, {w, h, letter != 0, relative == 0}));
    auto* pairs = shim::allocate<det_num_pair>(batch);
    for (int i = 0; i < batch; ++i) pairs[i] = {each[i].size(), each[i].release()};
    return pairs;
  });
}

void free_batch_detections(det_num_pair* pairs, int count) {
  for (int i = 0; pairs != nullptr && i < count; ++i) free_detections(pairs[i].dets, pairs[i].num);
  std::free(pairs);
}

void cuda_set_device(int index) { shim::chosen_gpu = index; }

void fuse_conv_batchnorm(network /*net*/) {}

void calculate_binary_weights(network /*net*/) {}

void init_cpu() {}

void reset_rnn(network* /*net*/) {}
