# Options for the host compiler. There is no -march: the CPU back end chooses its instruction set at run time.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 9)
  detector_stop("GCC ${CMAKE_CXX_COMPILER_VERSION} is older than 9"
                "name a newer one with CXX=g++-9; on Xavier, move to JetPack 5")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
if(want_DEBUG STREQUAL "1")
  set(CMAKE_CXX_FLAGS_RELEASE "-O0 -g")
elseif(SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1")
endif()
if(SANITIZE)
  add_compile_options(-fsanitize=${SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${SANITIZE})
endif()

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # The layers are position-independent for the shared libraries' sake, which would otherwise stop GCC from inlining.
  add_compile_options(-fno-semantic-interposition)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT DEFINED CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
