# Only libyaml's header: the library is loaded when a YAML file is read.
find_path(YAML_INCLUDE_DIR yaml.h DOC "The folder that holds yaml.h")
get_filename_component(yaml_folder "${YAML_INCLUDE_DIR}" ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR})
if(NOT EXISTS "${yaml_folder}/yaml.h")
  set(yaml_missing "yaml.h was not found")
endif()
detector_settle(YAML "libyaml's header in ${yaml_folder}" "${yaml_missing}"
                "install libyaml-dev or set YAML_INCLUDE_DIR")
add_library(detector_yaml_header INTERFACE)
if(DETECTOR_YAML)
  # Only that file: the rest of /usr/include would hide the headers of a compiler that has a sysroot of its own.
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/yaml)
  file(CREATE_LINK ${yaml_folder}/yaml.h ${PROJECT_BINARY_DIR}/yaml/yaml.h SYMBOLIC)
  target_include_directories(detector_yaml_header SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/yaml)
endif()
