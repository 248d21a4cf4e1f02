#!/usr/bin/env bash
# Runs the CPU back end's tests on emulated CPUs: an x86-64 without AVX, where any wider instruction that leaked out of
# its kernels would crash, and a 64-bit Arm for NEON. Emulators show that results are right, not how fast they come.
#
#   tests/checks/check_isas.sh [nehalem] [neon]    both by default; the host must be an x86-64
set -euo pipefail
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.."
source tests/checks/rig.sh
export DETECTOR_CACHE_DIR=off OMP_WAIT_POLICY=passive
jobs=${JOBS:-$(nproc)}

check_nehalem() {
  make configure CMAKE_FLAGS=-DDETECTOR_TESTS=ON >/dev/null
  cmake --build build -j "$jobs" --target cpu_tests
  part qemu-x86_64 -cpu Nehalem build/bin/cpu_tests --gtest_brief=1
}

check_neon() {
  local tree=build-aarch64 suite
  local cross=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++)
  # Debian's GoogleTest library is for the host, but its source comes with it.
  cmake -S /usr/src/googletest -B $tree/googletest "${cross[@]}" -DBUILD_GMOCK=OFF \
    -DCMAKE_INSTALL_PREFIX="$PWD/$tree/prefix" >/dev/null
  cmake --build $tree/googletest -j "$jobs" --target install >/dev/null
  cmake -S . -B $tree "${cross[@]}" -DCMAKE_PREFIX_PATH="$PWD/$tree/prefix" -DDETECTOR_TESTS=ON -DGPU=0 -DFFMPEG=0 -DOPENCV=0 >/dev/null
  cmake --build $tree -j "$jobs" --target cpu_tests static_tls_tests
  for suite in cpu static_tls; do
    part qemu-aarch64 -L /usr/aarch64-linux-gnu $tree/bin/${suite}_tests --gtest_brief=1
  done
}

(($#)) || set -- nehalem neon
for cpu in "$@"; do
  [[ $cpu == nehalem || $cpu == neon ]] || { echo "there is no CPU '$cpu'; choose from: nehalem neon" >&2 && exit 2; }
done
install_missing "${BUILD_NEEDS[@]}" "${TEST_NEEDS[@]}" qemu-aarch64=qemu-user aarch64-linux-gnu-g++=g++-aarch64-linux-gnu
for cpu in "$@"; do
  "check_$cpu"
done
conclude "check_isas $*"
