if(NOT DETECTOR_OPENCL)
  add_library(detector_opencl STATIC absent/absent.cpp)
  target_link_libraries(detector_opencl PUBLIC detector_runtime)
  return()
endif()

detector_layer(opencl USES detector_runtime detector_opencl_headers)

# The driver compiles the kernels at run time, from text that the library carries.
set(kernel_source "")
foreach(file arguments.h common.cl convolution.cl arithmetic.cl movement.cl attention.cl resize.cl decode.cl)
  file(READ kernels/${file} text)
  string(APPEND kernel_source "#line 1 \"${file}\"\n${text}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS kernels/${file})
endforeach()
configure_file(kernel_source.cpp.in kernel_source.cpp @ONLY)
target_sources(detector_opencl PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/kernel_source.cpp)
