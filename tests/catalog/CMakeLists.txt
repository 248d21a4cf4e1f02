detector_tests(catalog USES detector_engine detector_platform)

find_program(PYTHON python3)
add_test(NAME pull COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_pull.py $<TARGET_FILE:detector_program>)
