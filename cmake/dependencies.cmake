# Every dependency but CUDA.
find_package(Threads REQUIRED)

if(NOT want_FFMPEG STREQUAL "0")
  include(cmake/ffmpeg.cmake)
endif()
detector_settle(FFMPEG "FFmpeg in ${ffmpeg_folder}" "${ffmpeg_missing}"
                "install libavformat-dev, libswscale-dev and libswresample-dev, or set FFMPEG_ROOT")

if(NOT want_OPENCV STREQUAL "0")
  include(cmake/opencv.cmake)
endif()
detector_settle(OPENCV "${opencv_found}" "${opencv_missing}" "install libopencv-dev or set OpenCV_DIR")

if(NOT want_OPENMP STREQUAL "0")
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(NOT OpenMP_CXX_FOUND)
    set(openmp_missing "the compiler has no OpenMP")
  endif()
endif()
detector_settle(OPENMP "the compiler has it" "${openmp_missing}" "install its runtime (libomp-dev for Clang)")
if(NOT TARGET OpenMP::OpenMP_CXX)
  add_library(OpenMP::OpenMP_CXX INTERFACE IMPORTED)
  set_target_properties(OpenMP::OpenMP_CXX PROPERTIES INTERFACE_COMPILE_OPTIONS "-fopenmp-simd;-Wno-unknown-pragmas")
endif()

# Only the headers: the loader is opened at run time.
find_path(OPENCL_INCLUDE_DIR CL/cl.h DOC "The folder that holds CL/cl.h")
get_filename_component(opencl_folder "${OPENCL_INCLUDE_DIR}" ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR})
if(NOT EXISTS "${opencl_folder}/CL/cl.h")
  set(opencl_missing "CL/cl.h was not found")
endif()
detector_settle(OPENCL "headers in ${opencl_folder}" "${opencl_missing}"
                "install opencl-c-headers or set OPENCL_INCLUDE_DIR")
add_library(detector_opencl_headers INTERFACE)
if(DETECTOR_OPENCL AND NOT opencl_folder IN_LIST CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES)
  # Only CL/: the rest of /usr/include would hide the headers of a compiler that has a sysroot of its own.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/opencl)
  file(CREATE_LINK ${opencl_folder}/CL ${PROJECT_BINARY_DIR}/opencl/CL SYMBOLIC)
  target_include_directories(detector_opencl_headers SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/opencl)
endif()

include(cmake/http.cmake)
include(cmake/yaml.cmake)

if(NOT want_AVX STREQUAL "auto")
  detector_choose(AVX ${want_AVX} "not needed, since the instruction set is chosen at run time (see -isa)")
endif()
if(NOT want_LIBSO STREQUAL "auto")
  detector_choose(LIBSO ${want_LIBSO} "not needed, since the libraries are always built")
endif()

if(NOT want_LIBJPEG STREQUAL "0")
  include(cmake/libjpeg.cmake)
endif()
detector_settle(LIBJPEG "${JPEG_LIBRARIES}" "${libjpeg_missing}" "install libjpeg-dev or set JPEG_ROOT")

find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb DOC "The folder that holds stb_image.h")
get_filename_component(STB_INCLUDE_DIR "${STB_INCLUDE_DIR}" ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR})
set(DETECTOR_STB 1)
if(SKBUILD AND STB_INCLUDE_DIR MATCHES "-NOTFOUND$")
  message(STATUS "stb_image.h was not found, so Pillow will decode all pictures that libjpeg-turbo does not")
  set(DETECTOR_STB 0)
  set(STB_INCLUDE_DIR "")
elseif(NOT EXISTS "${STB_INCLUDE_DIR}/stb_image.h")
  detector_stop("stb_image.h was not found" "install libstb-dev, or set STB_INCLUDE_DIR to the folder that holds it")
endif()
add_library(detector_stb INTERFACE)
target_include_directories(detector_stb SYSTEM INTERFACE ${STB_INCLUDE_DIR})
