detector_tests(capi_simulated USES darknet_objects detector_simulated_platform)
target_sources(capi_simulated_tests PRIVATE ../sample.cpp)
