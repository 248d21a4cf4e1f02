# Settles GPU, CUDNN and CUDNN_HALF. cuDNN and cuBLAS are loaded at run time and never linked; cudart is static.
#
#   DETECTOR_CUDA_HEADERS_FOUND   the back end's host code can be compiled, for a GPU or for the simulator
#   DETECTOR_CUDNN_HEADERS_FOUND  cuDNN's headers are among them; also a 0/1 macro of detector_cuda_headers
#   detector_cuda_headers         the include folders
#   detector_cudart               the runtime, if DETECTOR_GPU
include(cmake/find_cuda.cmake)
detector_find_nvcc()
detector_find_toolkit()
detector_find_cudnn()

set(gpu_missing "")
if(NOT nvcc)
  set(gpu_missing "nvcc was not found")
  if((NVCC OR CUDA_HOME) AND want_GPU STREQUAL "auto")
    detector_stop("there is no nvcc at ${NVCC}${CUDA_HOME}" "correct NVCC or CUDA_HOME, or build with GPU=0")
  endif()
elseif(NOT cuda_include OR NOT cudart_library)
  set(gpu_missing "${nvcc} comes without cuda_runtime_api.h or libcudart_static.a")
elseif(cuda_version VERSION_LESS 11.4 AND NOT want_GPU STREQUAL "0")
  # Also when GPU is unset: whoever has CUDA expects it to be used, and would miss a line in the summary.
  detector_stop("CUDA ${cuda_version} (${nvcc}) is older than 11.4"
                "on Xavier move to JetPack 5, elsewhere install a newer CUDA; or build with GPU=0")
elseif(NOT cublas_include OR NOT cublas_library)
  set(gpu_missing "CUDA ${cuda_version} comes without cuBLAS")
endif()
detector_settle(GPU "CUDA ${cuda_version} (${nvcc})" "${gpu_missing}"
                "install the CUDA toolkit or name it with NVCC= or CUDA_HOME=")

set(cudnn_missing "")
if(NOT DETECTOR_GPU)
  set(cudnn_missing "GPU=0")
elseif(NOT cudnn_include)
  set(cudnn_missing "cudnn.h was not found")
  if(CUDNN_ROOT AND want_CUDNN STREQUAL "auto")
    detector_stop("CUDNN_ROOT=${CUDNN_ROOT} has no include/cudnn.h" "correct it, or build with CUDNN=0")
  endif()
elseif(cudnn_version VERSION_LESS 8 AND NOT want_CUDNN STREQUAL "0")
  detector_stop("cuDNN ${cudnn_version} (${cudnn_include}) is older than 8"
                "on Xavier move to JetPack 5, elsewhere install a newer cuDNN; or build with CUDNN=0")
elseif(NOT cudnn_library)
  set(cudnn_missing "cuDNN ${cudnn_version} has its headers in ${cudnn_include} but no library")
endif()
detector_settle(CUDNN "cuDNN ${cudnn_version} (${cudnn_library})" "${cudnn_missing}"
                "install cuDNN (pip's nvidia-cudnn-cu12 or -cu13 will do) or set CUDNN_ROOT")

set(half_missing "")
if(NOT DETECTOR_CUDNN)
  set(half_missing "CUDNN=0")
endif()
detector_settle(CUDNN_HALF "FP16 is the default wherever it proves right and faster" "${half_missing}" "set CUDNN=1")

set(DETECTOR_CUDA_HEADERS_FOUND ${DETECTOR_GPU})
set(DETECTOR_CUDNN_HEADERS_FOUND 0)
if(cublas_include AND cuda_version VERSION_GREATER_EQUAL 11.4 AND cudnn_version VERSION_GREATER_EQUAL 8)
  set(DETECTOR_CUDA_HEADERS_FOUND 1)
  set(DETECTOR_CUDNN_HEADERS_FOUND 1)
endif()

if(DETECTOR_CUDA_HEADERS_FOUND)
  set(cuda_includes ${cuda_include} ${cublas_include})
  if(EXISTS ${cuda_include}/cccl)
    list(APPEND cuda_includes ${cuda_include}/cccl)
  endif()
  if(DETECTOR_CUDNN_HEADERS_FOUND)
    list(PREPEND cuda_includes ${cudnn_include})  # First, since the toolkit's folder may hold another cuDNN.
  endif()
  add_library(detector_cuda_headers INTERFACE)
  target_include_directories(detector_cuda_headers SYSTEM INTERFACE ${cuda_includes})
  target_compile_definitions(detector_cuda_headers
                             INTERFACE DETECTOR_CUDNN_HEADERS_FOUND=${DETECTOR_CUDNN_HEADERS_FOUND})
endif()
if(NOT DETECTOR_GPU)
  return()
endif()

set(DETECTOR_CUBLAS_LIBRARY ${cublas_library})
if(DETECTOR_CUDNN)
  set(DETECTOR_CUDNN_LIBRARY ${cudnn_library})
endif()
add_library(detector_cudart INTERFACE)
target_link_libraries(detector_cudart INTERFACE detector_cuda_headers ${cudart_library} dl rt pthread)

execute_process(COMMAND ${nvcc} -ccbin ${CMAKE_CXX_COMPILER} -E -x cu /dev/null
                RESULT_VARIABLE refused OUTPUT_QUIET ERROR_VARIABLE words)
if(refused)
  string(REGEX MATCH "[^\n]*(error|fatal)[^\n!]*" words "${words}")
  detector_stop("CUDA ${cuda_version} does not work with ${CMAKE_CXX_COMPILER}: ${words}"
                "name a compiler that it supports with CXX=, or build with GPU=0")
endif()
include(cmake/gpu_architectures.cmake)

# detector_cuda_object(OUT source.cu [DEPENDS header...]): sets OUT to the object file, to be listed as a source.
function(detector_cuda_object out source)
  cmake_parse_arguments(PARSE_ARGV 2 OBJECT "" "" "DEPENDS")
  get_filename_component(source ${source} ABSOLUTE)
  get_filename_component(name ${source} NAME)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.20)  # Before it, DEPENDS has to name every header.
    set(write_depfile -MD -MF ${object}.d)
    set(read_depfile DEPFILE ${object}.d)
  endif()
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${nvcc} -ccbin ${CMAKE_CXX_COMPILER} -std=c++17 -O3 -Xcompiler -fPIC ${gencode}
            -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include ${write_depfile} -c ${source} -o ${object}
    DEPENDS ${source} ${OBJECT_DEPENDS}
    ${read_depfile}
    COMMENT "Building CUDA object ${name} for ${DETECTOR_GPU_ARCHITECTURES}"
    VERBATIM)
  set_source_files_properties(${object} PROPERTIES EXTERNAL_OBJECT ON GENERATED ON)
  set(${out} ${object} PARENT_SCOPE)
endfunction()
