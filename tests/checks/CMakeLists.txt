# The long checks that need only this tree: `ctest -L long`. The other scripts here make builds of their own.
function(long_check name)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E env
    DETECTOR=$<TARGET_FILE:detector_program> DETECTOR_CACHE_DIR=off PYTHONDONTWRITEBYTECODE=1 ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS long RUN_SERIAL ON TIMEOUT 3600 SKIP_RETURN_CODE 77)
endfunction()

set(program $<TARGET_FILE:detector_program>)
long_check(many_files ./check_many_files.py ${program} --cpu-time)
if(DETECTOR_FFMPEG)
  long_check(video_soak ./check_video.sh soak)
endif()

long_check(map_conformance ./check_map.py ${program} --no-coco)
long_check(tiling_accuracy ./check_tiling.py ${program})
if(DETECTOR_FFMPEG)
  long_check(events ./check_events.py ${program})
endif()
if(DETECTOR_OPENCL)
  long_check(opencl_conformance ./check_opencl.sh full ${program})
endif()
if(DETECTOR_CUDNN_HEADERS_FOUND)
  long_check(simulated_conformance ./check_simulated.sh $<TARGET_FILE:detector_simulated>)
endif()

# For check_races.sh: only the files with tests that start threads, since the build is most of that check's time.
if(SANITIZE STREQUAL "thread")
  set(engine ${PROJECT_SOURCE_DIR}/tests/engine)
  add_executable(race_tests race_control.cpp
    ${engine}/fakes.cpp ${engine}/engine_test.cpp ${engine}/scheduler_test.cpp ${engine}/standby_test.cpp)
  target_link_libraries(race_tests PRIVATE detector_engine detector_platform detector_test_support)
  if(CMAKE_BUILD_TYPE STREQUAL "Debug")  # Each seed then takes seconds.
    target_compile_definitions(race_tests PRIVATE DETECTOR_SCHEDULER_SEEDS=4)
  endif()
endif()
