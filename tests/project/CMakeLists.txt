# Tests of the source tree and of the build itself.
foreach(name docs layers scripts skips switches)
  add_test(NAME ${name} COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py -v)  # -v names the skips.
endforeach()
set_tests_properties(skips PROPERTIES ENVIRONMENT
  "BUILD_TREE=${PROJECT_BINARY_DIR};CTEST=${CMAKE_CTEST_COMMAND};SUITE=$<TARGET_FILE:darknet_tests>")

set(binaries "")
foreach(target detector_program detector_library darknet ${modules})
  list(APPEND binaries $<TARGET_FILE:${target}>)
endforeach()
if(NOT CMAKE_CROSSCOMPILING AND NOT SANITIZE)  # ldd runs the target's loader, and a sanitizer replaces libc's functions.
  add_test(NAME symbols COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_symbols.py ${CMAKE_CXX_COMPILER} ${binaries})
endif()
