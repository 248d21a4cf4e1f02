# The man page, the shells' completion and the systemd units, which every installation has; and `make package`.
set(packaging ${CMAKE_CURRENT_LIST_DIR})
set(generated ${PROJECT_BINARY_DIR}/generated)

configure_file(${packaging}/install_documents.cmake.in ${generated}/install_documents.cmake.in @ONLY)
file(GENERATE OUTPUT ${generated}/install_documents.cmake INPUT ${generated}/install_documents.cmake.in)
install(SCRIPT ${generated}/install_documents.cmake)

file(READ ${packaging}/sandbox.conf sandbox)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${packaging}/sandbox.conf)
foreach(unit detector.service detector-camera@.service)
  configure_file(${packaging}/${unit}.in ${generated}/${unit} @ONLY)
  install(FILES ${generated}/${unit} DESTINATION lib/systemd/system)  # Never lib64.
endforeach()
install(FILES ${packaging}/serve.yaml ${packaging}/camera.yaml DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

# What only the .deb holds.
set(CPACK_PACKAGE_CONTACT "The detector maintainers <detector@packages.invalid>" CACHE STRING "The .deb's maintainer")
set(debian_only COMPONENT debian EXCLUDE_FROM_ALL)
install(FILES ${packaging}/serve.yaml DESTINATION /etc/detector ${debian_only})
install(FILES ${packaging}/debian/copyright TYPE DOC ${debian_only})
install(FILES ${packaging}/debian/lintian-overrides DESTINATION share/lintian/overrides RENAME detector ${debian_only})
configure_file(${packaging}/debian/finish.cmake.in ${generated}/finish_debian.cmake @ONLY)
install(SCRIPT ${generated}/finish_debian.cmake ${debian_only})

set(CPACK_GENERATOR TGZ)
if(EXISTS /etc/debian_version)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_MONOLITHIC_INSTALL ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME detector-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "object detection in pictures and video with YOLO models")
set(CPACK_PACKAGE_DESCRIPTION [[
Runs ONNX and Darknet models on the CPU or a GPU: from the command line, on
cameras, or as an HTTP service. A built-in model finds people, vehicles and
animals. The package also holds the C and C++ libraries with their headers.]])
configure_file(${packaging}/debian/cpack.cmake.in ${generated}/cpack_debian.cmake.in @ONLY)
file(GENERATE OUTPUT ${generated}/cpack_debian.cmake INPUT ${generated}/cpack_debian.cmake.in)
set(CPACK_PROJECT_CONFIG_FILE ${generated}/cpack_debian.cmake)
include(CPack)
