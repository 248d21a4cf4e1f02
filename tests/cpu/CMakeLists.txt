detector_tests(cpu USES detector_cpu detector_reference)
# Beside other tests, idle OpenMP threads would spin away the cores that the working ones need.
set_property(TEST cpu APPEND PROPERTY ENVIRONMENT OMP_WAIT_POLICY=passive)
if(SANITIZE)
  target_compile_definitions(cpu_tests PRIVATE DETECTOR_SANITIZED)
endif()

# AVX-512's tiles and layouts, compiled for any CPU, so that they are tested where the hardware is lacking. The integer
# multiply-add and the FP16 conversions are portable twins of their instructions.
set(portable 16 4 -O1 -DDETECTOR_ROLLED_KERNELS -DDETECTOR_PORTABLE -Wno-psabi)
detector_cpu_kernels(cpu_tests wide ${portable})
detector_cpu_pairs(cpu_tests wide ${portable})

# One weak symbol in these objects could put AVX code on a CPU without it. Unoptimised, they inline nothing away.
set(unoptimised 4 2 -O0 -DDETECTOR_ROLLED_KERNELS -DDETECTOR_PORTABLE -fno-sanitize=all)
detector_cpu_kernels(cpu_tests unoptimised ${unoptimised})
detector_cpu_pairs(cpu_tests unoptimised ${unoptimised})
foreach(isa baseline avx2 avx_vnni avx512 avx512_vnni neon neon_fp16 unoptimised)
  foreach(table ${isa}_kernels ${isa}_pairs)
    if(TARGET detector_${table})
      add_test(NAME cpu_symbols_${table}
               COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DOBJECT=$<TARGET_OBJECTS:detector_${table}> -DTABLE=${table}
                       -P ${CMAKE_CURRENT_SOURCE_DIR}/only_the_table.cmake)
    endif()
  endforeach()
endforeach()
