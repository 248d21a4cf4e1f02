detector_tests(vision USES detector_vision)
if(DETECTOR_OPENCV)
  add_dependencies(vision_tests detector_opencv)
endif()
