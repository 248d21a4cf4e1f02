detector_layer(cli FOLDERS demo flags help USES detector_server)

# main() stands apart, so that the simulator can link the same layers to another platform.
add_executable(detector_program main/main.cpp)
target_link_libraries(detector_program PRIVATE detector_cli $<TARGET_NAME_IF_EXISTS:detector_platform>)
set_target_properties(detector_program PROPERTIES OUTPUT_NAME detector)
