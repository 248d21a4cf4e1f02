/* The C functions of libdarknet.so: those that Darknet's darknet.py binds, with the same layouts.
 *
 * No function ends the process. One that fails writes a line to stderr and returns NULL, 0, or an image without data,
 * and all the others accept such a value. A network belongs to one thread at a time. */
#ifndef DETECTOR_DARKNET_H_
#define DETECTOR_DARKNET_H_

#ifdef __cplusplus
extern "C" {
#endif

typedef struct network network;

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
  /* The rest serve Darknet's tracker, and are 0. */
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
void free_network_ptr(network* net);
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
void free_image(image picture);
/** From interleaved bytes, in the same channel order. */
void copy_image_from_bytes(image picture, const char* bytes);
/** Swaps planes 0 and 2. */
void rgbgr_image(image picture);

/* These return the last layer's output, which the network owns until its next run. */

/** `input` holds a tensor for each image of the network's batch. */
float* network_predict_ptr(network* net, const float* input);
/** Stretches the picture. As in Darknet, the network's batch is 1 from then on. */
float* network_predict_image(network* net, image picture);
float* network_predict_image_letterbox(network* net, image picture);

/** The boxes of the latest run, before NMS, for a picture of `w` by `h`: in pixels, or in fractions if `relative`.
 * `letter` says that the picture was letterboxed. `hier` and `map` are unused. */
detection* get_network_boxes(network* net, int w, int h, float thresh, float hier, int* map, int relative, int* num,
                             int letter);
/** An array as long as that of get_network_boxes, but zeroed. */
detection* make_network_boxes(network* net, float thresh, int* num);
void free_detections(detection* detections, int count);

/** `tensors.data` holds `batch` inputs of the network's size. Gives get_network_boxes for each. */
det_num_pair* network_predict_batch(network* net, image tensors, int batch, int w, int h, float thresh, float hier,
                                    int* map, int relative, int letter);
void free_batch_detections(det_num_pair* pairs, int count);

/** Class by class, zeroes the score of each box whose IoU with a better one exceeds `limit`. Reorders the array. */
void do_nms_sort(detection* detections, int count, int classes, float limit);
/** The same by objectness, whatever the class. A loser's objectness and scores become 0. */
void do_nms_obj(detection* detections, int count, int classes, float limit);

/** The GPU for later loads; a negative index means the CPU. */
void cuda_set_device(int index);
/* These two have nothing to do. */
void init_cpu(void);
void reset_rnn(network* net);

#ifdef __cplusplus
}
#endif

#endif
