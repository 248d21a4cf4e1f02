# Programs and shared libraries link detector_platform beside detector_engine. It brings its objects along, so the order
# on the link line does not matter.
add_library(detector_platform INTERFACE)

add_library(detector_cuda_absent OBJECT absent/absent.cpp)
target_link_libraries(detector_cuda_absent PUBLIC detector_runtime)
target_sources(detector_platform INTERFACE $<TARGET_OBJECTS:detector_cuda_absent>)
