if(NOT SKBUILD AND NOT EXISTS "${STB_INCLUDE_DIR}/stb_image_write.h")
  message(FATAL_ERROR "stb_image_write.h was not found (STB_INCLUDE_DIR is ${STB_INCLUDE_DIR}). "
                      "Install libstb-dev, or set STB_INCLUDE_DIR to its folder.")
endif()

detector_layer(vision USES detector_graph)
target_include_directories(detector_vision SYSTEM PRIVATE ${STB_INCLUDE_DIR})
if(DETECTOR_LIBJPEG)
  target_link_libraries(detector_vision PRIVATE JPEG::JPEG)
else()
  set_source_files_properties(libjpeg.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
if(NOT DETECTOR_STB)
  set_source_files_properties(stb_decode.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
# stb lets integers wrap and shifts negative numbers, and has more functions than we call.
set_source_files_properties(stb_decode.cpp encode.cpp font_file.cpp PROPERTIES
                            COMPILE_OPTIONS "-fwrapv;-fno-sanitize=shift;-Wno-unused-function")
# Masks have a few loops over every pixel, which -O2 alone leaves scalar.
set_source_files_properties(masks.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
