if(NOT DETECTOR_OPENCL)
  return()
endif()
find_file(DETECTOR_OPENCL_LOADER libOpenCL.so.1
  PATHS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH DOC "The real loader, which the tests' stand-in calls")

# In a folder of its own, so that only a program whose LD_LIBRARY_PATH names it takes it for the real one.
add_library(opencl_stand_in MODULE loader/stand_in.cpp)
set_target_properties(opencl_stand_in PROPERTIES
  OUTPUT_NAME OpenCL SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand_in)
target_include_directories(opencl_stand_in PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(opencl_stand_in PRIVATE detector_opencl_headers ${CMAKE_DL_LIBS})
target_compile_definitions(opencl_stand_in PRIVATE REAL_LOADER="${DETECTOR_OPENCL_LOADER}")

detector_tests(opencl_faults USES detector_engine detector_platform)
target_sources(opencl_faults_tests PRIVATE ../cli/workshop.cpp)
target_compile_definitions(opencl_faults_tests PRIVATE
  DETECTOR_PROGRAM="$<TARGET_FILE:detector_program>" STAND_IN_FOLDER="$<TARGET_FILE_DIR:opencl_stand_in>"
  REAL_LOADER="${DETECTOR_OPENCL_LOADER}")
add_dependencies(opencl_faults_tests detector_program opencl_stand_in)
