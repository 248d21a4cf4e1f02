#!/bin/sh
# Fuzzes our parsers with libFuzzer under ASan and UBSan: tests/checks/fuzz.sh [SECONDS_EACH [TARGET...]]
# Needs Clang with its runtime libraries, and GoogleTest. The corpus and any failing input are kept in build-fuzz/.
# PEERS_PYTHON, a Python with bench/peers.txt, adds the graphs of tests/onnx/judged as seeds; that needs ./detector.
# To run one input again: FUZZ_TARGET=cfg build-fuzz/bin/fuzzer FILE
set -eu
cd "$(dirname "$(realpath "$0")")/../.."
seconds=${1:-600}
[ $# -eq 0 ] || shift
[ $# -gt 0 ] || set -- cfg weights onnx literal data names list labels exif picture_header jpeg journal form source_name \
  config thresholds line zone font segment_name

CC=clang CXX=clang++ cmake -S . -B build-fuzz -DDETECTOR_TESTS=ON -DGPU=0 -DFFMPEG=0 -DOPENCV=0 -DOPENMP=0 \
  -DSANITIZE=address,undefined,fuzzer-no-link >/dev/null
cmake --build build-fuzz --target fuzzer --parallel "${JOBS:-$(nproc)}" >/dev/null

for target; do
  corpus=build-fuzz/corpus/$target
  log=build-fuzz/$target.log
  mkdir -p "$corpus"
  if [ "$target" = onnx ] && [ -n "${PEERS_PYTHON:-}" ]; then
    KEEP_GRAPHS=$corpus "$PEERS_PYTHON" -B -m unittest discover -s tests/onnx/judged -k Maps -k Evaluator -k Heads
  fi
  if ! FUZZ_TARGET=$target FUZZ_CORPUS=$corpus build-fuzz/bin/fuzzer -max_total_time="$seconds" -timeout=10 \
    -artifact_prefix="build-fuzz/$target-" "$corpus" >"$log" 2>&1; then
    tail -n 60 "$log"
    exit 1
  fi
  echo "$target: $(tail -n 1 "$log")"
done
