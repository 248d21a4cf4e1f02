# A front for CMake that takes Darknet's switches. docs/building.md describes them.
#
#   make                  detects CUDA, cuDNN and OpenCV, and says what it chose
#   make GPU=1 CUDNN=1 CUDNN_HALF=1 TARGET=xavier
#   make install | package | test | simulated | configure | clean

BUILD = build
DIST = dist
PREFIX ?= /usr/local
JOBS ?= $(or $(patsubst -j%,%,$(filter -j%,$(MAKEFLAGS))),$(shell nproc))
# Only from the command line: other programs give these names meanings of their own in the environment.
DEBUG =
HTTP =
YAML =
JSON =
XML =

switches := GPU CUDNN CUDNN_HALF OPENCV OPENMP OPENCL AVX LIBSO TARGET ARCH DEBUG SANITIZE NVCC CUDNN_ROOT STB_INCLUDE_DIR
switches += OPENCL_INCLUDE_DIR LIBJPEG JPEG_ROOT FFMPEG FFMPEG_ROOT HTTP HTTP_INCLUDE_DIR YAML YAML_INCLUDE_DIR
switches += JSON JSON_INCLUDE_DIR XML XML_INCLUDE_DIR
ifeq ($(origin CUDA_HOME),command line)
switches += CUDA_HOME
endif
ifneq ($(filter 1,$(ZED_CAMERA) $(ZED_CAMERA_v2_8)),)
$(error ZED_CAMERA=1, but detector does not use the ZED SDK; leave it out)
endif

quote = '$(subst ','\'',$1)'
given := $(strip $(foreach s,$(switches),$(if $($s),$(call quote,-D$s=$($s)))))
tools := CC CXX CXXFLAGS LDFLAGS
compilers := $(strip $(foreach v,$(tools),$(if $(filter-out default undefined,$(origin $v)),$v=$($v))))

# A switch that is left out goes back to being detected, except that `make install` and its like, given none, use the
# tree as it was last built.
afresh := $(given) $(filter all configure,$(or $(MAKECMDGOALS),all)) $(filter command,$(foreach v,$(tools),$(origin $v)))
keep := $(if $(strip $(afresh)),,$(wildcard $(BUILD)/CMakeCache.txt))
settings := $(if $(keep),,$(addprefix -U,$(switches) CUDA_HOME 'REMEMBERED_*') $(given))

generator := $(if $(wildcard $(BUILD)/Makefile),,$(if $(shell command -v ninja),-G Ninja))
compile = MAKEFLAGS= cmake --build $(BUILD) --parallel $(JOBS)
# Only the default tree has links in the root, so that building another one leaves ./detector alone.
link = $(if $(filter build,$(BUILD)),ln -sf $(BUILD)/$1 $2)

.PHONY: all configure simulated test install package clean
.NOTPARALLEL:

all: configure
	@$(compile) --target products
	@$(call link,bin/detector,detector)
	@$(call link,bin/detector,darknet)
	@$(call link,lib/libdarknet.so,libdarknet.so)

configure:
	@command -v cmake >/dev/null || { echo 'cmake was not found; install it, or run scripts/quickstart.sh' >&2; exit 1; }
ifndef keep
	@# CMake reads the compilers and their flags only when it has no cache.
	@mkdir -p $(BUILD) && touch $(BUILD)/compilers
	@[ "$$(cat $(BUILD)/compilers)" = $(call quote,$(compilers)) ] || rm -f $(BUILD)/CMakeCache.txt
	@echo $(call quote,$(compilers)) >$(BUILD)/compilers
endif
	@cmake -S . -B $(BUILD) $(generator) $(settings) $(if $(filter test,$(MAKECMDGOALS)),-DDETECTOR_TESTS=ON) $(CMAKE_FLAGS)

simulated: configure
	@$(compile) --target detector_simulated
	@$(call link,bin/detector-simulated,detector-simulated)

test: all
	@$(compile)
	@# The LLVM in an OpenCL driver replaces a thread's signal stack, which AddressSanitizer then fails to unmap.
	@# GCC's LeakSanitizer may guess the bounds of a loaded module's thread-local block wrongly, and then crashes on them.
	@cd $(BUILD) && MAKEFLAGS= ASAN_OPTIONS=use_sigaltstack=0:intercept_tls_get_addr=0:$$ASAN_OPTIONS \
	  ctest --output-on-failure --parallel $(JOBS) --label-exclude long

install: configure
	@$(compile) --target products
	@cmake --install $(BUILD) --prefix $(call quote,$(PREFIX))

package: configure
	@$(compile) --target products
	@umask 022 && cpack --config $(BUILD)/CPackConfig.cmake -B "$$(realpath $(BUILD))/packages"
	@mkdir -p $(call quote,$(DIST)) && mv -v $(BUILD)/packages/detector[-_]* $(call quote,$(DIST))

clean:
	$(if $(wildcard $(BUILD)/CMakeCache.txt),rm -rf $(BUILD))
	$(if $(filter build,$(BUILD)),rm -f detector darknet libdarknet.so detector-simulated)
