include(CheckCXXSourceCompiles)

# detector_cpu_table(TARGET SOURCE TABLE NAME LANES PANEL_VECTORS [FLAG...]): adds one table of kernels to TARGET.
function(detector_cpu_table target source table name lanes panel_vectors)
  set(object detector_${table})
  add_library(${object} OBJECT ${PROJECT_SOURCE_DIR}/src/backends/cpu/kernels/${source})
  target_include_directories(${object} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_definitions(${object} PRIVATE DETECTOR_ISA_NAME="${name}" DETECTOR_TABLE=${table}
                             DETECTOR_LANES=${lanes} DETECTOR_PANEL_VECTORS=${panel_vectors})
  # Without exceptions and link-time optimisation, no code of this object can end up in another.
  target_compile_options(${object} PRIVATE -ffp-contract=fast -fno-math-errno -fno-exceptions -fno-lto ${ARGN})
  if(SANITIZE)
    target_compile_definitions(${object} PRIVATE DETECTOR_ROLLED_KERNELS)
  endif()
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:${object}>)
endfunction()

# detector_cpu_kernels(TARGET ISA LANES PANEL_VECTORS [FLAG...]): the table ISA_kernels.
function(detector_cpu_kernels target isa)
  detector_cpu_table(${target} table.cpp ${isa}_kernels ${isa} ${ARGN})
endfunction()

# detector_cpu_pairs(TARGET ISA LANES PANEL_VECTORS [FLAG...]): the 16-bit arithmetic, as the table ISA_pairs.
function(detector_cpu_pairs target isa)
  string(REPLACE - _ table ${isa}_pairs)
  detector_cpu_table(${target} pair_table.cpp ${table} ${isa} ${ARGN} -DDETECTOR_PAIRS)
endfunction()

detector_layer(cpu USES detector_runtime)
set_source_files_properties(pixel_ops.cpp input.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx2 8 2 -mavx2 -mfma -mf16c -mtune=skylake)
  set(avx512 16 4 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma -mtune=skylake)
  detector_cpu_kernels(detector_cpu baseline 4 2)
  detector_cpu_pairs(detector_cpu baseline 4 2)
  detector_cpu_kernels(detector_cpu avx2 ${avx2})
  detector_cpu_pairs(detector_cpu avx2 ${avx2})
  detector_cpu_kernels(detector_cpu avx512 ${avx512})
  detector_cpu_pairs(detector_cpu avx512-vnni ${avx512} -mavx512vnni)
  target_compile_definitions(detector_cpu PRIVATE DETECTOR_X86_KERNELS)
  set(CMAKE_REQUIRED_FLAGS -mavxvnni) # From GCC 11 with binutils 2.36, and Clang 12.
  check_cxx_source_compiles([[
    #include <cpuid.h>
    int main() { asm volatile("%{vex%} vpdpwssd %%ymm0, %%ymm0, %%ymm0" :); return bit_AVXVNNI; }]] DETECTOR_HAS_AVX_VNNI)
  unset(CMAKE_REQUIRED_FLAGS)
  if(DETECTOR_HAS_AVX_VNNI)
    detector_cpu_pairs(detector_cpu avx-vnni ${avx2} -mavxvnni)
    target_compile_definitions(detector_cpu PRIVATE DETECTOR_AVX_VNNI_KERNELS)
  endif()
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  detector_cpu_kernels(detector_cpu neon 4 4)
  detector_cpu_pairs(detector_cpu neon-fp16 4 4 -march=armv8.2-a+fp16 -DDETECTOR_FP16_PAIRS)
  target_compile_definitions(detector_cpu PRIVATE DETECTOR_NEON_KERNELS)
else()
  detector_cpu_kernels(detector_cpu baseline 4 2)
endif()
