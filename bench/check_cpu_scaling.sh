#!/usr/bin/env bash
# Checks that the CPU's speed holds at other sizes and with many contexts, and that yolov3 stays small. It compares
# times, so it needs a quiet machine.
#
#   bench/check_cpu_scaling.sh [FOLDER]    FOLDER holds the .cfg and .weights of yolov3, yolov4 and yolov4-tiny;
#                                            by default ../shared writes seeded ones, which needs NumPy
set -euo pipefail
models=${1:+$(realpath "$1")}
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/.."
source tests/checks/rig.sh
[[ -n $models ]] || have_shared conformance "the scaling of the CPU back end" || conclude check_cpu_scaling

make configure >/dev/null
cmake --build build -j "$(nproc)" --target cpu_scaling >/dev/null
if [[ -z $models ]]; then
  models=$(mktemp -d)
  trap 'rm -r "$models"' EXIT
  for model in yolov3 yolov4 yolov4-tiny; do python3 -B "$SHARED/conformance/synthetic.py" $model "$models" >/dev/null; done
fi
build/bin/cpu_scaling "$models"
