#!/usr/bin/env bash
# Fine-tunes the built-in model on a labelled folder, with the trainer's defaults, on two CPU threads. Passes if the
# held-out fifth reaches mAP@0.5 of 0.80 within 30 minutes and `detector map` agrees within 0.001.
#
#   tests/checks/check_finetune.sh [FOLDER [CFG WEIGHTS]]    ../shared/datasets/bccd and the built-in model unless named
#
# PYTHON names a Python that has the `train` extra's packages, and DETECTOR_PROGRAM a build other than ./detector.
set -euo pipefail
root=$(cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.." && pwd)
source "$root/tests/checks/rig.sh"
(($#)) || have_shared datasets/bccd "fine-tuning on BCCD" || conclude check_finetune
folder=${1:-$SHARED/datasets/bccd}
program=${DETECTOR_PROGRAM:-$root/detector}
[[ -x $program ]] || { echo "error: there is no $program; run make first" >&2 && exit 2; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

TIMEFORMAT='Training took %0R s, and %0U + %0S s of CPU time'
time PYTHONPATH=$root/python "${PYTHON:-python3}" -m detector.train "$folder" "${@:2}" -device cpu -threads 2 \
  -out "$work/out" | tee "$work/report"
seconds=$SECONDS
trainer=$(sed -n 's/^mAP@0.5 = \([0-9.]*\).*/\1/p' "$work/report")
engine=$("$program" map "$work"/out/model.{data,cfg,weights} -device cpu | sed -n 's/.*(mAP@0.50) = \([0-9.]*\).*/\1/p')

awk -v trainer="$trainer" -v engine="$engine" -v seconds="$seconds" 'BEGIN {
  ok = trainer >= 0.80 && (trainer - engine) ^ 2 <= 0.001 ^ 2 && seconds <= 1800
  printf "%s: mAP@0.5 is %s by the trainer and %s by detector map, after %d s\n", ok ? "ok" : "FAILED", trainer, engine, seconds
  exit !ok
}'
