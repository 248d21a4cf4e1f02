find_package(GTest REQUIRED)

add_library(detector_test_support STATIC support/main.cpp support/support.cpp)
target_include_directories(detector_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(detector_test_support PRIVATE DETECTOR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(detector_test_support PUBLIC detector_base GTest::GTest)

# CTest counts whole suites, so a test that was skipped within one would go unseen.
find_program(PYTHON python3)
file(WRITE ${PROJECT_BINARY_DIR}/CTestCustom.cmake "set(CTEST_CUSTOM_POST_TEST [[\"${PYTHON}\" -B \
\"${CMAKE_CURRENT_SOURCE_DIR}/support/list_skips.py\" --ctest .]])\n")

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
list(FILTER suites EXCLUDE REGEX "/simulated/CMakeLists.txt$")  # See cmake/simulator.cmake.
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
