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
