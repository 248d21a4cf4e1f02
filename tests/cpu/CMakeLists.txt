detector_tests(cpu USES detector_cpu detector_reference)
# Beside other tests, idle OpenMP threads would spin away the cores that the working ones need.
set_property(TEST cpu APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
if(SANITIZE)
  target_compile_definitions(cpu_tests PRIVATE DETECTOR_SANITIZED)
endif()

# AVX-512's tiles and layouts, compiled for any CPU, so that they are tested where the hardware is lacking.
detector_cpu_kernels(cpu_tests wide 16 4 -O1 -DDETECTOR_ROLLED_KERNELS -Wno-psabi)

# One weak symbol in these objects could put AVX code on a CPU without it. Unoptimised, they inline nothing away.
detector_cpu_kernels(cpu_tests unoptimised 4 2 -O0 -fno-sanitize=all)
foreach(isa baseline avx2 avx512 neon unoptimised)
  if(TARGET detector_kernels_${isa})
    add_test(NAME cpu_symbols_${isa}
             COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DOBJECT=$<TARGET_OBJECTS:detector_kernels_${isa}>
                     -DTABLE=${isa}_kernels -P ${CMAKE_CURRENT_SOURCE_DIR}/only_the_table.cmake)
  endif()
endforeach()
