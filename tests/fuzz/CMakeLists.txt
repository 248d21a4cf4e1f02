detector_tests(fuzz USES detector_cli detector_platform)

# Only tests/checks/fuzz.sh builds it, with Clang.
add_executable(fuzzer EXCLUDE_FROM_ALL libfuzzer/entry.cpp targets.cpp)
target_include_directories(fuzzer PRIVATE ..)
target_link_libraries(fuzzer PRIVATE detector_cli detector_platform)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
