#!/usr/bin/env bash
# ONNX models against their own frameworks' boxes: on the CPU in both precisions, on OpenCL, and on the simulated GPU
# in both and with our own kernels.
# Needs ../shared, ./detector, ./detector-simulated, and a Python with NumPy and Pillow.
#
#   tests/checks/check_onnx.sh [FOLDER]...    the trained models; then each folder that ../shared/onnx/make_cases.py wrote
#   PYTHON                                    the interpreter (python3)
set -euo pipefail

root=$(dirname "$(realpath "$0")")/../..
source "$root/tests/checks/rig.sh"
have_shared onnx "trained ONNX models on each back end" || conclude check_onnx
checker=$SHARED/onnx/check.py
folders=("$SHARED/onnx/cases" "$@")

# check PROGRAM FLAGS [OPTION]
check() {
  local folder status=0
  for folder in "${folders[@]}"; do
    DETECTOR_CACHE_DIR=off "${PYTHON:-python3}" "$checker" "$root/$1" --cases "$folder" --flags="$2" "${@:3}" |
      sed -u "s/^/$2: /" || status=1
  done
  return $status
}

# The simulator computes on one core, so two checks run side by side.
status=0
check detector-simulated '-device cuda -precision fp32' &
simulated=$!
check detector-simulated '-device cuda -precision fp16' --loose || status=1
wait $simulated || status=1
DETECTOR_SIMULATED_GPU=ampere check detector-simulated '-device cuda -precision fp16 -kernels own' --loose &
simulated=$!
check detector '-device cpu' || status=1
check detector '-device cpu -precision half' --loose || status=1
check detector '-device opencl' || status=1
wait $simulated || status=1
conclude check_onnx $status
