# detector_layer(NAME [FOLDERS folder...] [USES target...]): the static library detector_NAME, from the .cpp files of
# the current folder and of those in it that are named.
function(detector_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 LAYER "" "" "FOLDERS;USES")
  list(TRANSFORM LAYER_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp ${LAYER_FOLDERS})
  add_library(detector_${name} STATIC ${sources})
  target_include_directories(detector_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(detector_${name} PUBLIC ${LAYER_USES})
endfunction()

# detector_tests(NAME [USES target...]): the GoogleTest program NAME_tests, from the .cpp files of the current folder.
function(detector_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 TESTS "" "" "USES")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  # Tests spend their time in the library, so optimising them only slows the build.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_link_libraries(${name}_tests PRIVATE ${TESTS_USES} detector_test_support)
  add_test(NAME ${name} COMMAND ${name}_tests)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT DETECTOR_CACHE_DIR=off)
endfunction()
