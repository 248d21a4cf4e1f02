# The long checks that need only this tree: `ctest -L long`. The other scripts here make builds of their own.
function(long_check name)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E env
    DETECTOR=$<TARGET_FILE:detector_program> DETECTOR_CACHE_DIR=off PYTHONDONTWRITEBYTECODE=1 ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS long RUN_SERIAL ON TIMEOUT 3600)
endfunction()

set(program $<TARGET_FILE:detector_program>)
long_check(many_files ./check_many_files.py ${program} --cpu-time)
if(DETECTOR_FFMPEG)
  long_check(video_soak ./check_video.sh soak)
endif()

if(EXISTS ${PROJECT_SOURCE_DIR}/../shared/conformance)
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
endif()
