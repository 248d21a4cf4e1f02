detector_tests(base USES detector_base)
