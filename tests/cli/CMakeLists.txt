detector_tests(cli USES detector_cli detector_platform)
target_compile_definitions(cli_tests PRIVATE DETECTOR_PROGRAM="$<TARGET_FILE:detector_program>")
add_dependencies(cli_tests detector_program)
