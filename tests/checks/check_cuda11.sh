#!/usr/bin/env bash
# Builds with the toolchains nearest to JetPack 5, whose own CUDA 11.4 no registry has. All use GCC 9, CMake 3.16 and
# cuDNN 8.6. It needs an x86-64 Debian with micromamba and pip, but no GPU, and downloads 4 GB on its first run.
#
#   tests/checks/check_cuda11.sh [11.8] [11.2] [arm64]    all by default
#
#   11.8    the whole build for Xavier, V100 and Orin, and the loading of cuDNN 8.6
#   11.2    only the CUDA back end, since the build refuses a CUDA before 11.4. With 11.8 it brackets that one.
#   arm64   the whole build for Xavier against glibc 2.31, by the ARM64 nvcc 11.8. QEMU runs nvcc, and then the program.
#
#   DEBIAN_MIRROR    where the toolkits come from; by default the mirror that apt uses
set -euo pipefail
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.."
source tests/checks/gpu_builds.sh
export DETECTOR_CACHE_DIR=off CCACHE_BASEDIR=${CCACHE_BASEDIR:-$PWD}
gcc9=$TOOLS/cuda12
cudnn=$TOOLS/cudnn-8.6/nvidia/cudnn

check_11.8() {
  local cuda=$TOOLS/cuda-11.8
  install_debian_cuda "$cuda" bookworm amd64 libcublas11 libcublaslt11
  check_targets "$gcc9" build-cuda11 NVCC="$cuda/bin/nvcc" CUDNN_ROOT="$cudnn"
  check_cudnn_parts build-cuda11
}

check_11.2() {
  local cuda=$TOOLS/cuda-11.2 compiler=$gcc9/bin/x86_64-conda-linux-gnu-g++ tree=build-cuda11.2 source
  local options=(-std=c++17 -Isrc -Iinclude)
  install_debian_cuda "$cuda" bullseye amd64
  mkdir -p $tree
  # It does not know sm_87, for which sm_86 stands in.
  for source in src/backends/cuda/device/*.cu; do
    "$cuda/bin/nvcc" -ccbin "$compiler" "${options[@]}" -O3 -gencode arch=compute_72,code=sm_72 \
      -gencode arch=compute_86,code=sm_86 -c "$source" -o "$tree/${source##*/}.o"
  done
  ld -r $tree/*.cu.o -o $tree/kernels.o
  check_sass $tree/kernels.o 72
  check_sass $tree/kernels.o 86
  make configure BUILD=$tree GPU=0 >/dev/null # For build_config.h.
  # The one call of ours that came with 11.4.
  cat >$tree/since_11.4.h <<'END'
#include <cuda_runtime_api.h>
extern "C" cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t*, cudaGraph_t, unsigned long long);
END
  for source in src/backends/cuda/{,cudnn/,device/}*.cpp; do
    "$compiler" "${options[@]}" -I$tree/generated -isystem "$cudnn/include" -isystem "$cuda/include" \
      -DDETECTOR_CUDNN_HEADERS_FOUND=1 -DDETECTOR_KERNELS_HASH='""' -include $tree/since_11.4.h -fsyntax-only "$source"
  done
}

# The cuDNN is for x86-64. That serves, since its headers are the same and it is never linked.
check_arm64() {
  local cuda=$TOOLS/cuda-11.8-arm64 cross=$TOOLS/gcc9-arm64 tree=build-jetpack5 said
  local emulator=(qemu-aarch64 -L "$cross/usr/aarch64-linux-gnu")
  install_missing qemu-aarch64=qemu-user /usr/aarch64-linux-gnu/lib/libstdc++.so.6=libstdc++6-arm64-cross
  install_arm64_gcc9 "$cross"
  install_debian_cuda "$cuda" bookworm arm64 libcublas11
  make_with_gcc9 "$gcc9" BUILD=$tree CC="$cross/bin/gcc" CXX="$cross/bin/g++" NVCC="$cuda/bin/nvcc" CUDNN_ROOT="$cudnn" \
    TARGET=xavier LIBJPEG=0 CMAKE_FLAGS="-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64"
  check_tree $tree "sm_72 compute_72" "${emulator[@]}"
  check_sass $tree/bin/detector 72
  said=$(cd $tree && python3 ../tests/project/spot_model.py && "${emulator[@]}" bin/detector devices &&
    "${emulator[@]}" bin/detector test spot.names spot.cfg spot.weights spot.ppm -dont_show 2>&1)
  [[ $said == *"not usable: "*"no NVIDIA "* && $said == *"spot: 88%"* ]] ||
    fail "it did not fall back to the CPU and detect: $said"
}

(($#)) || set -- 11.8 11.2 arm64
for name in "$@"; do
  [[ $name =~ ^(11\.[82]|arm64)$ ]] ||
    { echo "there is no toolchain '$name'; choose from: 11.8 11.2 arm64" >&2 && exit 2; }
done
install_missing "${BUILD_NEEDS[@]}"
install_cuda12 "$gcc9"
install_cudnn86 "$TOOLS/cudnn-8.6"
for name in "$@"; do
  "check_$name"
done
conclude "check_cuda11 $*"
