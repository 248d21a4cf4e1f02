#!/usr/bin/env bash
# The simulated GPU against OpenCV on seeded networks, and then against Darknet's recorded results: every case in FP32
# and FP16 through the libraries on a V100 and through our own kernels on a Xavier, and the trained ones without cuDNN
# and on the other machines. The recorded results need the reference data and a Python with NumPy.
#
#   tests/checks/check_simulated.sh [PROGRAM]    without one, it makes ./detector-simulated
#   PYTHON                                  the interpreter (python3)
set -euo pipefail

program=${1:+$(realpath "$1")}
cd "$(dirname "$(realpath "$0")")/../.."
source tests/checks/rig.sh
checker=$SHARED/conformance/check.py
if [[ -z $program ]]; then
  make simulated
  program=./detector-simulated
fi

# check PRECISION GPU CUDNN CASES [KERNELS]
check() {
  OMP_NUM_THREADS=1 DETECTOR_CACHE_DIR=off DETECTOR_SIMULATED_GPU=$2 DETECTOR_SIMULATED_CUDNN=$3 \
    "${PYTHON:-python3}" "$checker" "$program" "$4" --flags="-device cuda -precision $1 -kernels ${5:-library}" --precision "$1" |
    sed -u "s/^/$1 $2 CUDNN=$3 ${5:-library}: /"
}

check_precision() {
  local status=0
  check "$1" v100 1 '*' || status=1
  check "$1" v100 0 trained || status=1
  check "$1" xavier 1 trained || status=1
  check "$1" ampere 1 trained || status=1
  return $status
}

# check_seeded GPU [ARGUMENT]...
check_seeded() {
  OMP_NUM_THREADS=1 DETECTOR_CACHE_DIR=off DETECTOR_SIMULATED_GPU=$1 check_networks "$program" "${@:2}" | sed -u "s/^/$1: /"
}

status=0
check_seeded v100 cfg/yolov{4,7}-tiny.cfg --flags='-device cuda -precision '{fp32,fp16} || status=1
check_seeded xavier cfg/yolov{4,7}-tiny.cfg --flags='-device cuda -precision fp16 -kernels own' || status=1
if have_shared conformance "Darknet's recorded results on the simulated GPU"; then
  # The double computes on one core, so three checks run side by side.
  check_precision fp32 &
  fp32=$!
  check fp16 xavier 1 '*' own &
  own=$!
  check_precision fp16 || status=1
  check fp16 ampere 1 trained own || status=1
  wait $fp32 || status=1
  wait $own || status=1
fi
conclude check_simulated $status
