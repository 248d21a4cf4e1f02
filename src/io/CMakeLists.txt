detector_layer(io FOLDERS datasets labelling report USES detector_engine)
target_link_libraries(detector_io PRIVATE detector_yaml_header detector_json_header detector_xml_header)

# The page that `map` writes is built in.
foreach(part css js html)
  file(READ report/page.${part} page_${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page.${part})
endforeach()
string(CONFIGURE "${page_html}" page_html @ONLY)
configure_file(report/page_text.h.in generated/report_page_text.h @ONLY)
target_include_directories(detector_io PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
