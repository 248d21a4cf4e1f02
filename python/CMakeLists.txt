# What only pip builds: the module detector._engine, and the wheel's copy of the program.
find_package(Python 3.8 QUIET COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  detector_stop("Python's headers were not found" "install them (python3-dev on Debian and Ubuntu)")
endif()
find_package(nanobind CONFIG REQUIRED)
if(NOT SKBUILD_PROJECT_VERSION VERSION_EQUAL PROJECT_VERSION)
  detector_stop("pyproject.toml has version ${SKBUILD_PROJECT_VERSION}, but CMakeLists.txt has ${PROJECT_VERSION}"
                "give both the same")
endif()

nanobind_add_module(_engine NB_SUPPRESS_WARNINGS src/accuracy.cpp src/arrays.cpp src/datasets.cpp src/detections.cpp
                    src/drawing.cpp src/inputs.cpp src/model.cpp src/module.cpp src/outputs.cpp src/settings.cpp
                    src/shared_model.cpp src/tracking.cpp src/video.cpp)
if(TARGET nanobind-static)
  target_compile_options(nanobind-static PRIVATE -Wno-shadow)
endif()
# Of detector_cli it takes the table of flags, which says what a config file may hold.
target_link_libraries(_engine PRIVATE detector_cli detector_platform)
# Exporting nothing else keeps our CUDA runtime apart from PyTorch's, and the engine apart from a libdetector.so.
file(GENERATE OUTPUT exports.map CONTENT "{ global: PyInit__engine; local: *; };\n")
target_link_options(_engine PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map)

# The program lies beside the module, so that both find the one built-in model. detector/__main__.py starts it.
target_link_options(detector_program PRIVATE LINKER:--gc-sections)
set_target_properties(detector_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
add_custom_target(wheel_contents)
add_dependencies(wheel_contents _engine detector_program ${modules})
install(TARGETS _engine detector_program ${modules} DESTINATION detector COMPONENT python)
install(DIRECTORY ../cfg ../data ../weights DESTINATION detector COMPONENT python)
