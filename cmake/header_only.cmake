# detector_header_of(SWITCH LIBRARY PACKAGE HEADER [OTHER...]), for a library that is loaded at run time or is all headers:
# settles the switch, and defines the target detector_switch_header, which gives the header, or its folder, and the others.
function(detector_header_of switch library package header)
  string(TOLOWER ${switch} name)
  find_path(${switch}_INCLUDE_DIR ${header} DOC "The folder that holds ${header}")
  get_filename_component(folder "${${switch}_INCLUDE_DIR}" ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR})
  set(absence "")
  if(NOT EXISTS "${folder}/${header}")
    set(absence "${header} was not found")
  endif()
  detector_settle(${switch} "${library}'s header in ${folder}" "${absence}"
                  "install ${package} or set ${switch}_INCLUDE_DIR")
  set(DETECTOR_${switch} ${DETECTOR_${switch}} PARENT_SCOPE)
  add_library(detector_${name}_header INTERFACE)
  if(DETECTOR_${switch})
    # Only those: the rest of /usr/include would hide the headers of a compiler that has a sysroot of its own.
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${name})
    string(REGEX REPLACE "/.*" "" top ${header})
    foreach(entry ${top} ${ARGN})
      file(CREATE_LINK ${folder}/${entry} ${PROJECT_BINARY_DIR}/${name}/${entry} SYMBOLIC)
    endforeach()
    target_include_directories(detector_${name}_header SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/${name})
  endif()
endfunction()
