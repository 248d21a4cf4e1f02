detector_tests(video USES detector_server detector_platform)
target_compile_definitions(video_tests PRIVATE DETECTOR_PROGRAM="$<TARGET_FILE:detector_program>")
add_dependencies(video_tests detector_program)
