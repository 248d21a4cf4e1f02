#!/usr/bin/env bash
# Looks for data races with ThreadSanitizer. It uses Clang and libomp, since GCC's OpenMP hides its synchronisation from
# the sanitizer.
#
#   tests/checks/check_races.sh          threads that share a model or a scheduler, and the workers of `test`
#   tests/checks/check_races.sh quick    the same without the workers of `test`, in an unoptimised build of the engine
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/../.."
source scripts/packages.sh

tree=build-races targets=(race_tests cli_tests) flags=-DDETECTOR_TESTS=ON
case ${1:-} in
  '') ;;
  quick) tree=build-races-quick targets=(race_tests) flags+=" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1" ;;
  *) echo "there is no check $1; say quick, or nothing" >&2 && exit 2 ;;
esac

install_missing "${BUILD_NEEDS[@]}" "${TEST_NEEDS[@]}" clang++=clang
resources=$(clang++ -print-resource-dir)
install_missing "$resources/include/omp.h=libomp-dev" "$resources/include/sanitizer/tsan_interface.h=libclang-rt-dev"
make configure BUILD=$tree CC=clang CXX=clang++ GPU=0 OPENCL=0 FFMPEG=0 OPENCV=0 OPENMP=1 SANITIZE=thread \
  CMAKE_FLAGS="$flags" >/dev/null
cmake --build $tree --target "${targets[@]}" --parallel "${JOBS:-$(nproc)}" | sed '/^\[.*\] /d'

export TSAN_OPTIONS="halt_on_error=1 ignore_noninstrumented_modules=1" DETECTOR_CACHE_DIR=off OMP_WAIT_POLICY=passive
if said=$($tree/bin/race_tests --gtest_also_run_disabled_tests --gtest_filter='RaceControl.*' 2>&1) ||
  [[ $said != *"data race"*UnguardedCount* ]]; then
  echo "FAILED: ThreadSanitizer did not report the race of race_control.cpp: $said" >&2
  exit 1
fi
echo "ok: ThreadSanitizer reports a deliberate race"
$tree/bin/race_tests --gtest_filter='*Threads*:Scheduling.*'
[[ ${1:-} == quick ]] || $tree/bin/cli_tests --gtest_filter='ManyFiles.Batches*'
