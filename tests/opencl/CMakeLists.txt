if(DETECTOR_OPENCL)
  detector_tests(opencl USES detector_opencl detector_reference)
endif()
