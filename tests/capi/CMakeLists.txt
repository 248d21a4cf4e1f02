detector_tests(capi USES detector_capi detector_platform darknet)
target_sources(capi_tests PRIVATE c_client.c pointer_client.c)
set_source_files_properties(c_client.c PROPERTIES COMPILE_OPTIONS "-std=c99;-pedantic-errors")
if(DETECTOR_OPENCV)
  set_source_files_properties(detector_class_test.cpp opencv_helpers_test.cpp PROPERTIES COMPILE_DEFINITIONS OPENCV)
  target_link_libraries(capi_tests PRIVATE detector_opencv_libraries)
endif()
if(DETECTOR_CUDNN_HEADERS_FOUND)
  add_subdirectory(simulated)
endif()

if(NOT SANITIZE)  # Python cannot load a library that needs a sanitizer's runtime.
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  add_test(NAME libdarknet_from_python COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/tests/checks/check_libdarknet.py
    $<TARGET_FILE:darknet> $<TARGET_FILE:detector_program>)
  add_test(NAME c_examples COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_examples.py
    ${CMAKE_C_COMPILER} $<TARGET_FILE:detector_library>)
  set_tests_properties(libdarknet_from_python c_examples PROPERTIES ENVIRONMENT DETECTOR_CACHE_DIR=off)
endif()
