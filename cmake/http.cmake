# Only libmicrohttpd's header: the library, which brings GnuTLS with it, is loaded when a port opens.
find_path(HTTP_INCLUDE_DIR microhttpd.h DOC "The folder that holds microhttpd.h")
get_filename_component(http_folder "${HTTP_INCLUDE_DIR}" ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR})
if(NOT EXISTS "${http_folder}/microhttpd.h")
  set(http_missing "microhttpd.h was not found")
endif()
detector_settle(HTTP "libmicrohttpd's header in ${http_folder}" "${http_missing}"
                "install libmicrohttpd-dev or set HTTP_INCLUDE_DIR")
add_library(detector_http_header INTERFACE)
if(DETECTOR_HTTP)
  # Only that file: the rest of /usr/include would hide the headers of a compiler that has a sysroot of its own.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/http)
  file(CREATE_LINK ${http_folder}/microhttpd.h ${PROJECT_BINARY_DIR}/http/microhttpd.h SYMBOLIC)
  target_include_directories(detector_http_header SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/http)
endif()
