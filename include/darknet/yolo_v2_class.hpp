// The C++ class of libdarknet.so and its C wrappers, with Darknet's names and layouts. It needs only C++11.
// Define OPENCV before including it for the cv::Mat helpers. Darknet's programs count on all that it includes.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <iostream>
#include <locale>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef OPENCV
#include <opencv2/highgui.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>
#include <opencv2/videoio.hpp>
#if CV_VERSION_MAJOR < 5
#include <opencv2/highgui/highgui_c.h>
#include <opencv2/imgproc/imgproc_c.h>
#else
// OpenCV 5 has no C names. These are the ones that Darknet's own programs use.
enum { CV_FILLED = cv::FILLED, CV_AA = cv::LINE_AA, CV_RGBA2RGB = cv::COLOR_RGBA2RGB };
#endif
#endif

#define C_SHARP_MAX_OBJECTS 1000

struct bbox_t {
  unsigned int x, y, w, h;  ///< The top left corner and the size, in pixels.
  float prob;
  unsigned int obj_id;    ///< The class.
  unsigned int track_id;  ///< 0 until Detector::tracking_id gives it one.
  unsigned int frames_counter;
  float x_3d, y_3d, z_3d;  ///< NaN.
};

/// Planar RGB, with values from 0 to 1.
struct image_t {
  int h;
  int w;
  int c;
  float* data;
};

struct bbox_t_container {
  bbox_t candidates[C_SHARP_MAX_OBJECTS];
};

// These share one Detector. After a failure, which is written to stderr, `init` returns 0 and the others -1.
extern "C" {
int init(const char* cfg, const char* weights, int gpu, int batch_size);
int dispose();
/// Fills in the first 1000 boxes whose score exceeds 0.2, and returns the count of all.
int detect_image(const char* path, bbox_t_container& container);
/// The same for the bytes of a picture file.
int detect_mat(const uint8_t* data, size_t length, bbox_t_container& container);

/// Of usable GPUs; -1 in a build without GPU support.
int get_device_count();
/// Writes at most 256 bytes, the last of them zero, and returns 1.
int get_device_name(int gpu, char* name);
bool built_with_cuda();
bool built_with_cudnn();
bool built_with_opencv();

/// Sends the text, as the next element of a JSON array, to the HTTP clients of that loopback port. It never waits, so
/// `timeout` is unused: a client that falls too far behind is dropped.
void send_json_custom(const char* text, int port, int timeout);
}

/// Threads that detect at once take turns. Each call leaves the thread's current GPU as it was. Failures throw
/// std::runtime_error.
class Detector {
  // Programs compiled with Darknet's header rely on the types and the order of the data members.
  std::shared_ptr<void> state_;
  std::deque<std::vector<bbox_t>> history_;
  std::string cfg_, weights_;

 public:
  const int cur_gpu_id;
  float nms = .4F;   ///< The IoU above which the weaker box loses; 0 keeps every box.
  bool wait_stream;  ///< Has no effect.

  /// A negative `gpu_id` means the CPU.
  Detector(std::string cfg, std::string weights, int gpu_id = 0, int batch_size = 1);
  ~Detector();

  /// Stretches the picture, and gives each box's best class. `use_mean` has no effect.
  std::vector<bbox_t> detect(std::string path, float thresh = 0.2F, bool use_mean = false);
  std::vector<bbox_t> detect(image_t picture, float thresh = 0.2F, bool use_mean = false);

  /// `tensors.data` holds `batch_size` inputs of the network's size, and `tensors` has the size of one or none. The
  /// boxes are for pictures of `width` by `height`.
  std::vector<std::vector<bbox_t>> detectBatch(image_t tensors, int batch_size, int width, int height, float thresh,
                                               bool make_nms = true);

  /// For a picture that was `init_w` by `init_h` before it was resized.
  std::vector<bbox_t> detect_resized(image_t picture, int init_w, int init_h, float thresh = 0.2F,
                                     bool use_mean = false) {
    std::vector<bbox_t> boxes = detect(picture, thresh, use_mean);
    const auto scale = [](unsigned int& value, int to, int from) {
      const float scaled = static_cast<float>(value) * (static_cast<float>(to) / static_cast<float>(from));
      value = scaled < 0 ? 0 : static_cast<unsigned int>(scaled < 2e9F ? scaled : 2e9F);
    };
    for (bbox_t& found : boxes) {
      scale(found.x, init_w, picture.w);
      scale(found.w, init_w, picture.w);
      scale(found.y, init_h, picture.h);
      scale(found.h, init_h, picture.h);
    }
    return boxes;
  }

  static image_t load_image(std::string path);
  static void free_image(image_t picture);

  int get_net_width() const;
  int get_net_height() const;
  int get_net_color_depth() const;
  /// The calling thread's CUcontext, or null if there is none.
  void* get_cuda_context();

  /// Gives each box the id of a box of its class in the last `frames_story` frames whose centre is less than `max_dist`
  /// pixels away, or else a new id. Ids count from 1 for each class.
  std::vector<bbox_t> tracking_id(std::vector<bbox_t> boxes, bool change_history = true, int frames_story = 5,
                                  int max_dist = 40);

  /// Sends one frame's boxes through send_json_custom. As in Darknet, "center_x" and "center_y" hold the corner.
  bool send_json_http(std::vector<bbox_t> boxes, std::vector<std::string> names, int frame_id,
                      std::string filename = std::string(), int timeout = 400000, int port = 8070) {
    std::ostringstream json;
    json.imbue(std::locale::classic());
    json << std::fixed << "{\n \"frame_id\":" << frame_id << ", \n";
    if (!filename.empty()) json << " \"filename\":" << json_string(filename) << ", \n";
    json << " \"objects\": [ \n";
    for (const bbox_t& found : boxes) {
      const std::string name = found.obj_id < names.size() ? names[found.obj_id] : std::to_string(found.obj_id);
      json << (&found == boxes.data() ? "" : ", \n") << "  {\"class_id\":" << found.obj_id
           << ", \"name\":" << json_string(name) << ", \"absolute_coordinates\":{\"center_x\":" << found.x
           << ", \"center_y\":" << found.y << ", \"width\":" << found.w << ", \"height\":" << found.h
           << "}, \"confidence\":" << found.prob;
      if (std::isfinite(found.x_3d + found.y_3d + found.z_3d)) {
        json << ", \"coordinates_in_meters\":{\"x_3d\":" << found.x_3d << ", \"y_3d\":" << found.y_3d
             << ", \"z_3d\":" << found.z_3d << "}";
      }
      json << "}";
    }
    json << "\n ] \n}";
    send_json_custom(json.str().c_str(), port, timeout);
    return true;
  }

#ifdef OPENCV
  /// `mat` is 8-bit grey, BGR or BGRA.
  std::vector<bbox_t> detect(cv::Mat mat, float thresh = 0.2F, bool use_mean = false) {
    if (mat.empty()) throw std::runtime_error("the image is empty; check that it was read");
    return detect_resized(*mat_to_image_resize(mat), mat.cols, mat.rows, thresh, use_mean);
  }

  /// At the network's size; null for an empty `mat`.
  std::shared_ptr<image_t> mat_to_image_resize(cv::Mat mat) const {
    if (mat.empty()) return nullptr;
    cv::Mat resized;
    cv::resize(mat, resized, cv::Size(get_net_width(), get_net_height()));
    return mat_to_image(resized);
  }

  static std::shared_ptr<image_t> mat_to_image(cv::Mat mat) {
    const int channels = mat.channels();
    if (mat.depth() != CV_8U || channels == 2 || channels > 4) {
      throw std::runtime_error("the image is not 8-bit grey, BGR or BGRA; convert it first");
    }
    struct Owner {
      image_t picture;
      std::vector<float> values;
    };
    const auto owner = std::make_shared<Owner>();
    owner->values.resize(3 * mat.total());
    owner->picture = image_t{mat.rows, mat.cols, 3, owner->values.data()};
    float* value = owner->values.data();
    for (int plane = 0; plane < 3; ++plane) {
      for (int y = 0; y < mat.rows; ++y) {
        const uint8_t* row = mat.ptr<uint8_t>(y) + (channels == 1 ? 0 : 2 - plane);
        for (int x = 0; x < mat.cols; ++x) *value++ = static_cast<float>(row[x * channels]) / 255;
      }
    }
    return std::shared_ptr<image_t>(owner, &owner->picture);
  }
#endif

 private:
  static std::string json_string(const std::string& text) {
    std::string json = "\"";
    for (const char c : text) {
      char escape[8];
      std::snprintf(escape, sizeof escape, "\\u%04x", static_cast<unsigned char>(c));
      json += c == '"' || c == '\\' || static_cast<unsigned char>(c) < 0x20 ? escape : std::string(1, c);
    }
    return json + '"';
  }
};

#ifdef OPENCV
#include "yolo_v2_opencv.hpp"
#endif
