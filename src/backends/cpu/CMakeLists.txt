# detector_cpu_kernels(TARGET ISA LANES PANEL_VECTORS [FLAG...]): adds the kernels for one instruction set to TARGET.
function(detector_cpu_kernels target isa lanes panel_vectors)
  set(kernels detector_kernels_${isa})
  add_library(${kernels} OBJECT ${PROJECT_SOURCE_DIR}/src/backends/cpu/kernels/table.cpp)
  target_include_directories(${kernels} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${kernels} PRIVATE DETECTOR_ISA_NAME="${isa}" DETECTOR_TABLE=${isa}_kernels
                             DETECTOR_LANES=${lanes} DETECTOR_PANEL_VECTORS=${panel_vectors})
  # Without exceptions and link-time optimisation, no code of this object can end up in another.
  target_compile_options(${kernels} PRIVATE -ffp-contract=fast -fno-exceptions -fno-lto ${ARGN})
  if(SANITIZE)
    target_compile_definitions(${kernels} PRIVATE DETECTOR_ROLLED_KERNELS)
  endif()
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${kernels}>)
endfunction()

detector_layer(cpu USES detector_runtime)
set_source_files_properties(pixel_ops.cpp input.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  detector_cpu_kernels(detector_cpu baseline 4 2)
  detector_cpu_kernels(detector_cpu avx2 8 2 -mavx2 -mfma -mtune=skylake)
  detector_cpu_kernels(detector_cpu avx512 16 4 -mavx512f -mavx512dq -mfma -mtune=skylake)
  target_compile_definitions(detector_cpu PRIVATE DETECTOR_X86_KERNELS)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  detector_cpu_kernels(detector_cpu neon 4 4)
  target_compile_definitions(detector_cpu PRIVATE DETECTOR_NEON_KERNELS)
else()
  detector_cpu_kernels(detector_cpu baseline 4 2)
endif()
