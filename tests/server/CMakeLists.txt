if(NOT DETECTOR_HTTP)
  return()
endif()
detector_tests(server USES detector_server detector_platform)

find_program(PYTHON python3)
add_test(NAME service COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_service.py)
set_tests_properties(service PROPERTIES ENVIRONMENT
  "DETECTOR=$<TARGET_FILE:detector_program>;DETECTOR_CACHE_DIR=off;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/checks/service")
