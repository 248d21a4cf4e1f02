# The CUDA back end is left open here: a program also links detector_platform, or the test double in its place.
detector_layer(engine
  USES detector_darknet detector_onnx detector_reference detector_cpu detector_opencl detector_vision)
