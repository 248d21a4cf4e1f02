if(DETECTOR_CUDNN_HEADERS_FOUND)
  detector_tests(cuda USES detector_engine detector_simulated_platform)
endif()
