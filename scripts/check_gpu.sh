#!/usr/bin/env bash
# Builds for this machine's GPU, checks every op and whole networks in FP32 and with each choice of FP16 kernels, times
# them, and writes gpu-report.txt. It needs a compiler, CMake, nvcc, cuDNN and the stb headers; no network and no model
# files.
#
#   scripts/check_gpu.sh [SWITCH=VALUE]...    any switch of make, such as STB_INCLUDE_DIR=dir or CUDNN_ROOT=dir
#
# DEVICE (cuda), REPORT (gpu-report.txt) and BUILD (build-gpu-check) are read from the environment, as is ONNX: a folder
# whose .onnx detectors are checked too.
#
# The exit status is 0 if all passed, 77 if nothing failed but something was skipped, and otherwise 1.
set -uo pipefail
cd "$(dirname "$0")/.." || exit 1
device=${DEVICE:-cuda}
report=${REPORT:-gpu-report.txt}
build=${BUILD:-build-gpu-check}
models=(cfg/{yolov3,yolov4,yolov4-tiny,csresnext50-panet-spp}.cfg)
if [[ -n ${ONNX:-} ]]; then
  compgen -G "$ONNX/*.onnx" >/dev/null || { echo "ONNX=$ONNX has no .onnx file; give the folder's full path" >&2 && exit 2; }
  models+=("$ONNX"/*.onnx)
fi

PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin  # For compute-sanitizer.

switches=(GPU=1 FFMPEG=0 OPENCV=0)
[[ " $* " == *" CUDNN=0 "* ]] || switches+=(CUDNN=1 CUDNN_HALF=1)
[[ " $* " == *" ARCH="* ]] || switches+=(TARGET=native)

# An empty cache, so that the tuning and the FP16 check really run.
DETECTOR_CACHE_DIR=$(mktemp -d) || exit 1
export DETECTOR_CACHE_DIR
trap 'rm -rf "$DETECTOR_CACHE_DIR"' EXIT

describe_machine() {
  date -u
  uname -srm
  git describe --always --dirty 2>/dev/null
  nvidia-smi --query-gpu=name,driver_version,power.limit,clocks.max.sm --format=csv,noheader 2>/dev/null
  # On a Jetson the power mode can change the times by a third.
  head -n 1 /etc/nv_tegra_release 2>/dev/null
  nvpmodel -q 2>/dev/null
  return 0
}

build_programs() {
  make configure BUILD="$build" "${switches[@]}" "$@" | grep -E '^-- (GPU|CUDNN|OPENMP)' || return 1
  cmake --build "$build" --parallel "$(nproc)" --target detector_program gpu-check >"$build/build.log" 2>&1 && return 0
  tail -n 40 "$build/build.log"
  return 1
}

sanitize() {
  local tool output status=0
  if ! command -v compute-sanitizer >/dev/null; then
    echo "skipped: compute-sanitizer on $(basename "$1"): it is not on the PATH"
    return 0
  fi
  if [[ -e /dev/nvmap && $EUID != 0 && " $(id -Gn) " != *" debug "* ]]; then
    echo "skipped: compute-sanitizer on $(basename "$1"): on a Jetson, it needs a user in the group debug"
    return 0
  fi
  for tool in memcheck racecheck; do
    # The program checks each CUDA call itself, and some may fail: the runtime's own, where the driver is older.
    if output=$(compute-sanitizer --tool $tool --report-api-errors no --error-exitcode 1 "$@" 2>&1); then
      echo "ok    $tool of $(basename "$1")"
    else
      echo "FAIL  $tool of $(basename "$1")" && grep -v '^ok' <<<"$output" | head -n 40
      status=1
    fi
  done
  return $status
}

run_checks() {
  local failed=0
  echo "== Machine"
  describe_machine
  printf '\n== Build\n'
  build_programs "$@" || return 1
  echo "built in $SECONDS s"
  "$build/bin/detector" --version
  "$build/bin/detector" devices
  local program=$build/bin/detector check=("$build/bin/gpu-check" -device "$device") kernels=(library) flags model
  "${check[@]}" -only can-run-own && kernels+=(own fastest)
  for flags in fp32 "${kernels[@]/#/fp16 -kernels }"; do
    printf '\n== selftest, %s\n' "$flags"
    # shellcheck disable=SC2086  # They are several words.
    "$program" selftest -device "$device" -precision $flags | grep -v '^ok' || failed=1
  done
  printf '\n== Tiles and guards\n'
  models+=("$DETECTOR_CACHE_DIR/builtin.onnx")
  "$program" export -out "${models[-1]}" || failed=1
  "${check[@]}" -layers "${models[@]}" || failed=1
  if [[ $(uname -m) == aarch64 ]]; then
    printf '\n== The same with frames read where they lie, which only a Jetson does\n'
    DETECTOR_CUDA_INPUT=mapped "${check[@]}" cfg/yolov4-tiny.cfg || failed=1
  fi
  ((${#kernels[@]} > 1)) || return "$failed"
  printf '\n== First loads under fastest\n'
  for model in "${models[@]}"; do
    DETECTOR_CACHE_DIR=off "${check[@]}" -only first-load "$model" || failed=1
  done
  printf '\n== compute-sanitizer\n'
  sanitize "$program" selftest -device "$device" -precision fp16 -kernels own || failed=1
  sanitize "${check[@]}" -only tiles || failed=1
  return "$failed"
}

# The time of each layer goes to the report only.
if ! run_checks "$@" 2>&1 | tee "$report" | grep --line-buffered -v ' us  '; then
  verdict=FAILED status=1
elif skips=$(grep -c '^skipped: ' "$report"); then
  verdict="INCOMPLETE ($skips skipped, none failed)" status=77
else
  verdict=PASSED status=0
fi
printf '\n%s in %s s\n' "$verdict" "$SECONDS" | tee -a "$report"
echo "The whole report is in $report"
exit "$status"
