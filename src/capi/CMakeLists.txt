detector_layer(capi USES detector_engine)

# Darknet's scripts load libdarknet.so from their own folder, so it holds the whole engine and needs no libdetector.so.
file(GLOB darknet_sources CONFIGURE_DEPENDS libdarknet/*.cpp)
set(darknet_exports ${CMAKE_CURRENT_SOURCE_DIR}/libdarknet/exports.map)
add_library(darknet_objects OBJECT ${darknet_sources})  # A test links them to the simulated GPU.
target_link_libraries(darknet_objects PUBLIC detector_server)
add_library(darknet SHARED $<TARGET_OBJECTS:darknet_objects>)
target_include_directories(darknet INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(darknet PRIVATE detector_server detector_platform)
target_link_options(darknet PRIVATE LINKER:--version-script=${darknet_exports} LINKER:--gc-sections
  LINKER:-Bsymbolic-functions)  # A program's own `init` or `free_image` must not replace ours.
if(NOT SANITIZE)  # Clang leaves the sanitizers' runtime to the program.
  target_link_options(darknet PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(darknet PROPERTIES LINK_DEPENDS ${darknet_exports})
