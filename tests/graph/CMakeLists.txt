detector_tests(graph USES detector_reference)
