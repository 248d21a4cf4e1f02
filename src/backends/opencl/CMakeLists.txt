if(NOT DETECTOR_OPENCL)
  add_library(detector_opencl STATIC absent/absent.cpp)
  target_link_libraries(detector_opencl PUBLIC detector_runtime)
  return()
endif()

detector_layer(opencl USES detector_runtime detector_opencl_headers)
