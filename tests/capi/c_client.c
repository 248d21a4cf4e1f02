/* Shows that both C headers compile as strict C99, and that their functions link from C. */
#include "darknet/darknet.h"
#include "detector/detector_c.h"

int count_detections_from_c(const char* cfg, const char* weights, const char* path) {
  detector_model_options model_options = DETECTOR_MODEL_OPTIONS_INIT;
  const detector_detect_options options = DETECTOR_DETECT_OPTIONS_INIT;
  detector_model* model = NULL;
  detector_context* context = NULL;
  detector_image* picture = NULL;
  const detector_detection* found = NULL;
  size_t count = 0;
  init_cpu();
  model_options.device = "cpu";
  detector_model_load(cfg, weights, &model_options, &model, NULL);
  detector_context_open(model, &context, NULL);
  detector_image_load(path, 3, &picture, NULL);
  detector_detect(context, picture, &options, &found, &count, NULL);
  detector_image_free(picture);
  detector_context_free(context);
  detector_model_free(model);
  return (int)count;
}

/* The highest id after three frames of one picture in tiles, or -1 after a failure. */
int last_track_id_from_c(const detector_model* model, const detector_image* picture) {
  const detector_tile_options tiling = DETECTOR_TILE_OPTIONS_INIT;
  const detector_track_options tracking = DETECTOR_TRACK_OPTIONS_INIT;
  detector_context* context = NULL;
  detector_tracker* tracker = NULL;
  const detector_detection* found = NULL;
  const detector_track* tracks = NULL;
  size_t count = 0;
  size_t track_count = 0;
  int last = 0;
  int failed = detector_context_open(model, &context, NULL) || detector_tracker_open(&tracking, &tracker, NULL);
  for (int frame = 0; frame < 3 && !failed; ++frame) {
    failed = detector_detect_tiled(context, picture, NULL, &tiling, &found, &count, NULL) ||
             detector_tracker_update(tracker, found, count, 1, &tracks, &track_count, NULL);
  }
  for (size_t i = 0; i < track_count; ++i) last = tracks[i].id > last ? (int)tracks[i].id : last;
  detector_tracker_free(tracker);
  detector_context_free(context);
  return failed ? -1 : last;
}
