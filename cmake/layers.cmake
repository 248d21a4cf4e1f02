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
  set_tests_properties(${name} PROPERTIES ENVIRONMENT DETECTOR_CACHE_DIR=off SKIP_RETURN_CODE 77)
endfunction()

# detector_module(NAME [USES target...]): libdetector_NAME.so, from the .cpp files of the current folder. base/module.h
# loads it on demand. It exports only detector_NAME_module, and so can stand in for no other library's symbol.
function(detector_module name)
  cmake_parse_arguments(PARSE_ARGV 1 MODULE "" "" "USES")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/module.map)
  add_library(detector_${name} MODULE ${sources})
  target_include_directories(detector_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(detector_${name} PRIVATE ${MODULE_USES} ${CMAKE_DL_LIBS})
  target_link_options(detector_${name} PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
  set_target_properties(detector_${name} PROPERTIES LINK_DEPENDS ${exports} INSTALL_RPATH_USE_LINK_PATH ON)
  set_property(GLOBAL APPEND PROPERTY detector_modules detector_${name})
endfunction()
