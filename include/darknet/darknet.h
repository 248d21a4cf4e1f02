/* The C functions of libdarknet.so: those of AlexeyAB's darknet.h that serve inference, with the same layouts.
 *
 * No function ends the process. One that fails writes a line to stderr and returns NULL, 0, or an image without data,
 * and all the others accept such a value. Threads that call on one network take turns. */
#ifndef DETECTOR_DARKNET_H_
#define DETECTOR_DARKNET_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** It has the size of Darknet's, and the fields below are where Darknet has them. A copy stands for the same network.
 */
typedef struct network {
  int reserved_1;
  int batch;           /**< How many inputs network_predict takes. */
  uint64_t session_id; /**< The library's own. */
  char reserved_2[244];
  int inputs; /**< w * h * c. */
  int reserved_3[3];
  int h, w, c;
  char reserved_4[368];
} network;

typedef enum { DEFAULT_NMS, GREEDY_NMS, DIOU_NMS, CORNERS_NMS } NMS_KIND;

/** Centre and size. */
typedef struct box {
  float x, y, w, h;
} box;

typedef struct detection {
  box bbox;
  int classes;
  int best_class_idx; /**< -1 if no class has a score. The NMS functions keep it up to date. */
  float* prob;        /**< A score for each class; 0 if it does not exceed the threshold. */
  float* mask;        /**< NULL. */
  float objectness;
  int sort_class;
  float* uc; /**< A Gaussian head's uncertainty of x, y, w and h; otherwise NULL. */
  /* The rest serve set_track_id, and are 0 until then. */
  int points;
  float* embeddings;
  int embedding_size;
  float sim;
  int track_id;
} detection;

typedef struct det_num_pair {
  int num;
  detection* dets;
} det_num_pair;

/** Planar, with values from 0 to 1. */
typedef struct image {
  int w, h, c;
  float* data;
} image;

typedef struct metadata {
  int classes;
  char** names;
} metadata;

/** `clear` has no effect. A `batch` of 0 takes the .cfg's batch / subdivisions, as load_network does. */
network* load_network_custom(const char* cfg, const char* weights, int clear, int batch);
network* load_network(const char* cfg, const char* weights, int clear);
/** These two free all but the struct itself, which the caller then releases with free(net). */
void free_network_ptr(network* net);
void free_network(network net);
void set_batch_network(network* net, int batch);
int network_width(network* net);
int network_height(network* net);

/** The `classes` and the names of a .data file. free_ptrs frees the names. */
metadata get_metadata(const char* data_file);
/** Frees `count` pointers, then the array. */
void free_ptrs(void** pointers, int count);

image make_image(int w, int h, int c);
/** RGB, and resized unless `w` or `h` is 0. */
image load_image_color(const char* path, int w, int h);
image letterbox_image(image source, int w, int h);
image resize_image(image source, int w, int h);
/** Resizes so that the shorter side is `side`. As in Darknet, if it is already, the result is `source` and no copy. */
image resize_min(image source, int side);
/** Outside the source, its edge repeats. */
image crop_image(image source, int left, int top, int w, int h);
void free_image(image picture);
/** From interleaved bytes, in the same channel order. */
void copy_image_from_bytes(image picture, const char* bytes);
/** Swaps planes 0 and 2. */
void rgbgr_image(image picture);
/** Rounds each value down to a multiple of 1/255. */
void quantize_image(image picture);

/* These return the last layer's output, which the network owns until the same thread runs it again. */

/** `input` holds a tensor for each image of the network's batch. */
float* network_predict_ptr(network* net, const float* input);
/** The same. Programs built for pjreddie's Darknet may pass it a pointer to the network, and free_network too. */
float* network_predict(network net, const float* input);
/** Stretches the picture. As in Darknet, the network's batch is 1 from then on. */
float* network_predict_image(network* net, image picture);
float* network_predict_image_letterbox(network* net, image picture);

/** The boxes of the latest run of any thread, before NMS, for a picture of `w` by `h`: in pixels, or in fractions if
 * `relative`. `letter` says that the picture was letterboxed. `hier` and `map` are unused. */
detection* get_network_boxes(network* net, int w, int h, float thresh, float hier, int* map, int relative, int* num,
                             int letter);
/** An array as long as that of get_network_boxes, but zeroed. */
detection* make_network_boxes(network* net, float thresh, int* num);
void free_detections(detection* detections, int count);

/** `tensors.data` holds `batch` inputs of the network's size. Gives get_network_boxes for each. It fails if `tensors`
 * has a size, and that is less than one input's. */
det_num_pair* network_predict_batch(network* net, image tensors, int batch, int w, int h, float thresh, float hier,
                                    int* map, int relative, int letter);
void free_batch_detections(det_num_pair* pairs, int count);

/** Class by class, zeroes the score of each box whose IoU with a better one exceeds `limit`. Reorders the array. */
void do_nms_sort(detection* detections, int count, int classes, float limit);
/** The same by objectness, whatever the class. A loser's objectness and scores become 0. */
void do_nms_obj(detection* detections, int count, int classes, float limit);
/** do_nms_sort by distance-IoU, with the exponent `beta` for DIOU_NMS and 0.6 for GREEDY_NMS. The others are plain. */
void diounms_sort(detection* detections, int count, int classes, float limit, NMS_KIND kind, float beta);

/** Gives one frame's detections the `track_id` of the most similar of their class in the last `frames` calls.
 * Similarity is `iou_weight` times the IoU plus the rest times the cosine of the `embeddings`, and must exceed
 * `sim_thresh`. Our detections have no embeddings, so pass 1 as `iou_weight` unless you add your own. `sort_class`
 * counts the frames in which an object was seen before: above `dets_for_track` it gets an id, and below `dets_for_show`
 * its scores become 0. */
void set_track_id(detection* detections, int count, float thresh, float sim_thresh, float iou_weight, int frames,
                  int dets_for_track, int dets_for_show);
/** Gives ids from `next_id` on to those with a score above `thresh` that have none. Returns the next free id. */
int fill_remaining_id(detection* detections, int count, int next_id, float thresh);

/** One frame of Darknet's JSON, which the caller frees. The boxes should be relative. `filename` may be NULL. */
char* detection_to_json(const detection* detections, int count, int classes, char** names, long long frame_id,
                        const char* filename);
/** As in yolo_v2_class.hpp. */
void send_json_custom(const char* text, int port, int timeout);
/** Ends each client's array, and closes the ports of send_json_custom. */
void delete_json_sender(void);

/** The positions of the `k` largest values, from the largest down; -1 where there are no more. */
void top_k(const float* values, int count, int k, int* indices);
/** A steady clock, in microseconds. */
double get_time_point(void);

/** The GPU for later loads; a negative index means the CPU. */
void cuda_set_device(int index);
/** The calling thread's CUcontext, or NULL if there is none. */
void* cuda_get_context(void);

/* These have nothing to do: loading has prepared the weights, and no layer keeps a state. */
void fuse_conv_batchnorm(network net);
void calculate_binary_weights(network net);
void init_cpu(void);
void reset_rnn(network* net);

#ifdef __cplusplus
}
#endif

#endif
