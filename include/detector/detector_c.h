/* The C API, for C99 and for any language that can call it. Nothing here prints, exits or throws. */
#ifndef DETECTOR_DETECTOR_C_H_
#define DETECTOR_DETECTOR_C_H_

#include <float.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum detector_status {
  DETECTOR_OK = 0,
  DETECTOR_INVALID_ARGUMENT = 1, /**< A null pointer, an unknown enum value or a wrong `struct_size`. */
  DETECTOR_FAILED = 2,           /**< A file, an image, an option or the device is at fault. */
  DETECTOR_OUT_OF_MEMORY = 3,
  DETECTOR_INTERNAL_ERROR = 4
} detector_status;

/** Receives one line that says where, what and what to do; it is empty after success. Any call may be given NULL. */
typedef struct detector_error {
  char message[2048];
} detector_error;

/** The library's version, such as "0.1.0". */
const char* detector_version(void);

/* Images */

enum { DETECTOR_GREY = 0, DETECTOR_RGB = 1, DETECTOR_BGR = 2, DETECTOR_RGBA = 3, DETECTOR_BGRA = 4 };

/** Interleaved 8-bit pixels. Fill one in to describe pixels of your own. */
typedef struct detector_image {
  const uint8_t* pixels;
  int width;
  int height;
  int format;       /**< DETECTOR_RGB and so on. */
  size_t row_bytes; /**< From one row to the next; 0 means that the rows are packed. */
} detector_image;

/** Reads a picture and turns it upright. `channels` is the network's: 1 gives grey, 3 RGB, 2 or 4 RGBA. */
detector_status detector_image_load(const char* path, int channels, detector_image** image, detector_error* error);

/** Only for what detector_image_load gave. Like the other `_free` functions, it accepts NULL. */
void detector_image_free(detector_image* image);

/* Models */

/** A network, compiled for one device. Any number of threads may share it. */
typedef struct detector_model detector_model;

/* FP16 needs a GPU. HALF is FP16 on a GPU, and 16-bit arithmetic on the CPU. */
enum {
  DETECTOR_PRECISION_AUTO = 0,
  DETECTOR_PRECISION_FP32 = 1,
  DETECTOR_PRECISION_FP16 = 2,
  DETECTOR_PRECISION_HALF = 3
};

/** What computes FP16 convolutions on CUDA: cuDNN or cuBLAS; our tensor-core kernels; or, for each layer, the fastest
 * of those that agrees with the library. AUTO stands for LIBRARY. Other devices ignore it. */
enum {
  DETECTOR_KERNELS_AUTO = 0,
  DETECTOR_KERNELS_LIBRARY = 1,
  DETECTOR_KERNELS_OWN = 2,
  DETECTOR_KERNELS_FASTEST = 3
};

/** What a model finds beside boxes: nothing, masks, keypoints, or the boxes' rotation. */
enum { DETECTOR_TASK_DETECT = 1, DETECTOR_TASK_SEGMENT = 2, DETECTOR_TASK_POSE = 3, DETECTOR_TASK_OBB = 4 };

/** How a picture fills the network's input: stretched, or with its aspect ratio kept, in the centre or the corner. */
enum { DETECTOR_FIT_STRETCH = 1, DETECTOR_FIT_CENTRE = 2, DETECTOR_FIT_TOP_LEFT = 3 };

/** Start from DETECTOR_MODEL_OPTIONS_INIT. `struct_size` lets later versions add fields without breaking programs. */
typedef struct detector_model_options {
  size_t struct_size;
  const char* names;  /**< A .names or .data file. Classes that no file names are called "0", "1" and so on. */
  const char* device; /**< "auto" (or NULL), "cpu", "cuda[:N]", "opencl[:N]" or "reference". */
  int precision;
  int threads; /**< For each context on the CPU; 0 takes all that the process may use. */
  int width;   /**< With `height`, replaces the input size of the model. */
  int height;
  int letterbox; /**< Keep the aspect ratio even if the model does not ask for it. */
  int allow_extra_weights;
  /** Receives each warning or note, on the thread that called the library, for as long as the model is in use. */
  void (*log)(void* log_data, int is_warning, const char* line);
  void* log_data;

  /* Unless they are 0, these replace what the model's file or its family says. */
  int task;          /**< DETECTOR_TASK_DETECT leaves out a model's masks or keypoints. */
  int fit;           /**< DETECTOR_FIT_STRETCH and so on. */
  int channel_order; /**< The network's: DETECTOR_RGB or DETECTOR_BGR. */
  float pixel_range; /**< The network's value for white, such as 1 or 255. */

  /** With `picture_height`, the size that all pictures will have, or 0. An ONNX file that leaves its input's size open
   * then gets the smallest input that holds them. */
  int picture_width;
  int picture_height;

  int kernels;  /**< DETECTOR_KERNELS_AUTO and so on. */
  int reserved; /**< Must be 0. It takes the place of padding, which a later version could mistake for a field. */
} detector_model_options;

#define DETECTOR_MODEL_OPTIONS_INIT                                                                                   \
  {                                                                                                                   \
    sizeof(detector_model_options), NULL, NULL, DETECTOR_PRECISION_AUTO, 0, 0, 0, 0, 0, NULL, NULL, 0, 0, 0, 0, 0, 0, \
        DETECTOR_KERNELS_AUTO, 0                                                                                      \
  }

/** `cfg` may be an .onnx file, with NULL as `weights`. `options` may be NULL. After a failure `*model` is NULL. */
detector_status detector_model_load(const char* cfg, const char* weights, const detector_model_options* options,
                                    detector_model** model, detector_error* error);

/** Contexts that are still open keep working. */
void detector_model_free(detector_model* model);

/* These give 0 or NULL for a null model or a class out of range. The strings last as long as the model. */
int detector_model_width(const detector_model* model);
int detector_model_height(const detector_model* model);
int detector_model_channels(const detector_model* model);
int detector_model_class_count(const detector_model* model);
const char* detector_model_class_name(const detector_model* model, int class_id);
const char* detector_model_device(const detector_model* model); /**< The one in use: "cpu", "cuda:0". */
int detector_model_task(const detector_model* model);           /**< DETECTOR_TASK_DETECT and so on. */
int detector_model_keypoint_count(const detector_model* model); /**< For each box. */

/* What the model's own framework uses by default. */
float detector_model_threshold(const detector_model* model);
float detector_model_nms(const detector_model* model);     /**< 0 if the model needs no NMS. */
int detector_model_max_boxes(const detector_model* model); /**< 0 for no limit. */

/* Detecting */

/** The working memory for running a model. It belongs to one thread at a time; open one for each. */
typedef struct detector_context detector_context;

detector_status detector_context_open(const detector_model* model, detector_context** context, detector_error* error);
/** For detector_detect_tiled on a GPU, which then runs up to `batch` tiles at once. */
detector_status detector_context_open_batch(const detector_model* model, int batch, detector_context** context,
                                            detector_error* error);
void detector_context_free(detector_context* context);

/** As `threshold` or `nms`, it stands for the model's own value. */
#define DETECTOR_MODEL_DEFAULT (-FLT_MAX)

enum { DETECTOR_ALL_BOXES = -1 };

/** Start from DETECTOR_DETECT_OPTIONS_OF_MODEL, or from DETECTOR_DETECT_OPTIONS_INIT, which has Darknet's values. */
typedef struct detector_detect_options {
  size_t struct_size;
  float threshold;    /**< A score must exceed it. */
  float nms;          /**< The overlap above which the weaker box loses; 0 keeps every box. */
  int agnostic_nms;   /**< Let boxes of different classes suppress each other. */
  const int* classes; /**< Keep only these `class_count` classes; none keeps all. */
  size_t class_count;
  int max_boxes;  /**< Keep only this many of the best. 0 is the model's own limit, and DETECTOR_ALL_BOXES none. */
  int skip_masks; /**< Saves the time of a segmentation model's masks. */
} detector_detect_options;

#define DETECTOR_DETECT_OPTIONS_INIT \
  { sizeof(detector_detect_options), 0.25F, 0.45F, 0, NULL, 0, 0, 0 }
#define DETECTOR_DETECT_OPTIONS_OF_MODEL \
  { sizeof(detector_detect_options), DETECTOR_MODEL_DEFAULT, DETECTOR_MODEL_DEFAULT, 0, NULL, 0, 0, 0 }

/** One class of one box. The centre and size are fractions of the image, and may reach outside it. */
typedef struct detector_detection {
  float x;
  float y;
  float w;
  float h;
  float confidence;
  int class_id;
} detector_detection;

/** NULL as `options` takes the model's defaults. The array belongs to the context, until it detects again. After a
 * failure `*count` is 0. */
detector_status detector_detect(detector_context* context, const detector_image* image,
                                const detector_detect_options* options, const detector_detection** detections,
                                size_t* count, detector_error* error);

/* Tiling */

/** Start from DETECTOR_TILE_OPTIONS_INIT. */
typedef struct detector_tile_options {
  size_t struct_size;
  int size;      /**< The longer side of a tile in pixels, 32 or more. 0 chooses by the network and the picture. */
  float overlap; /**< The least share of a tile that its neighbour sees too, from 0 to 0.9. */
} detector_tile_options;

#define DETECTOR_TILE_OPTIONS_INIT \
  { sizeof(detector_tile_options), 0, 0.25F }

/** Takes the place of detector_detect, to find small objects in a large picture. It detects in the whole picture and in
 * overlapping tiles of it, and merges the boxes across the seams. `tiling` may be NULL. */
detector_status detector_detect_tiled(detector_context* context, const detector_image* image,
                                      const detector_detect_options* options, const detector_tile_options* tiling,
                                      const detector_detection** detections, size_t* count, detector_error* error);

/* Keypoints, rotated boxes and masks
 *
 * `index` is a position in the array that the context last gave. What these functions give lasts as long as that
 * array. Where the detection has no such thing, they succeed, and give NULL and a count of 0. */

/** In fractions of the image. */
typedef struct detector_point {
  float x;
  float y;
} detector_point;

typedef struct detector_keypoint {
  float x;
  float y;
  float score; /**< How likely the point is to be visible; 1 if the model does not say. */
} detector_keypoint;

/** A rectangle of the image's pixels, outside which the object covers none. */
typedef struct detector_mask {
  int left;
  int top;
  int width;
  int height;
  const uint8_t* pixels; /**< Row by row: 1 on the object, otherwise 0. */
} detector_mask;

typedef struct detector_polygon {
  const detector_point* points;
  size_t count;
} detector_polygon;

detector_status detector_detection_keypoints(detector_context* context, size_t index,
                                             const detector_keypoint** keypoints, size_t* count, detector_error* error);

/** The four corners of a rotated box, in order around it. The detection holds the upright box around them. */
detector_status detector_detection_corners(detector_context* context, size_t index, const detector_point** corners,
                                           size_t* count, detector_error* error);

detector_status detector_detection_mask(detector_context* context, size_t index, const detector_mask** mask,
                                        detector_error* error);

/** The borders of the mask. A polygon inside another is a hole. */
detector_status detector_detection_polygons(detector_context* context, size_t index, const detector_polygon** polygons,
                                            size_t* count, detector_error* error);

/* Tracking */

/** Follows objects through one video. It belongs to one thread at a time. */
typedef struct detector_tracker detector_tracker;

/** Start from DETECTOR_TRACK_OPTIONS_INIT. */
typedef struct detector_track_options {
  size_t struct_size;
  float threshold; /**< A score must exceed it to start a track. Weaker boxes only continue one. */
  int max_missed;  /**< A track ends after it was missing from more than this many updates in a row. */
} detector_track_options;

#define DETECTOR_TRACK_OPTIONS_INIT \
  { sizeof(detector_track_options), 0.25F, 30 }

/** One object in one frame. */
typedef struct detector_track {
  int64_t id;                   /**< From 1, in the order of appearance. Never reused. */
  size_t index;                 /**< The position of `detection` in the array that the tracker was given. */
  detector_detection detection; /**< Its box, with the best class of this frame. */
  int class_id;                 /**< The class that the object has had most, weighted by score. */
} detector_track;

/** `options` may be NULL. After a failure `*tracker` is NULL. */
detector_status detector_tracker_open(const detector_track_options* options, detector_tracker** tracker,
                                      detector_error* error);
void detector_tracker_free(detector_tracker* tracker);

/** The threshold to detect with, so that the tracker gets the weak boxes too. 0 for a null tracker. */
float detector_tracker_detection_threshold(const detector_tracker* tracker);

/** Call it for every frame that was run, in order, also for those without detections. Neighbours in `detections` that
 * have the same box are one object. `elapsed` is the number of frames since the last call: 1 plus those that were
 * dropped. The array of tracks belongs to the tracker, until its next update. After a failure `*track_count` is 0. */
detector_status detector_tracker_update(detector_tracker* tracker, const detector_detection* detections, size_t count,
                                        int64_t elapsed, const detector_track** tracks, size_t* track_count,
                                        detector_error* error);

/** The ids that were not in the last update, but may come back. They last until the next update. */
detector_status detector_tracker_missing(const detector_tracker* tracker, const int64_t** ids, size_t* count,
                                         detector_error* error);

#ifdef __cplusplus
}
#endif

#endif
