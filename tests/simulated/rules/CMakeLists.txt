detector_tests(simulator USES detector_double)
target_compile_options(simulator_tests PRIVATE ${trap_misalignment})
