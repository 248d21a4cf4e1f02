#!/usr/bin/env bash
# The OpenCL back end on opencl:0, which is PoCL where no other driver is installed: seeded networks against OpenCV,
# Darknet's recorded results, both also under tight limits, and a second start that compiles and tunes nothing. The
# recorded results need the reference data and a Python with NumPy.
#
#   tests/checks/check_opencl.sh quick [PROGRAM]    a few cases of each kind
#   tests/checks/check_opencl.sh full [PROGRAM]     every case, and `trained` and `main` also in FP16
#   tests/checks/check_opencl.sh kernels [TESTS]    races and stray accesses under Oclgrind, and very small work-groups
#   PYTHON                                     the interpreter (python3)
#
# Without PROGRAM or TESTS, it builds them.
set -euo pipefail

mode=${1:-}
program=${2:+$(realpath "$2")}
cd "$(dirname "$(realpath "$0")")/../.."
source tests/checks/rig.sh
checker=$SHARED/conformance/check.py

fail() {
  echo "check_opencl: $*" >&2
  exit 1
}

# check LABEL PRECISION CASES...
check() {
  local label=$1 precision=$2
  shift 2
  "${PYTHON:-python3}" "$checker" "$program" "$@" --flags="-device opencl -precision $precision" \
    --precision "$precision" | sed -u "s/^/$label: /"
}

under_limits() {
  POCL_MAX_WORK_GROUP_SIZE=256 DETECTOR_OPENCL_ALLOCATION_MB=12 DETECTOR_OPENCL_LAUNCH_MS=1 DETECTOR_OPENCL_MAP=0 "$@"
}

# start NAME: keeps in NAME what the program says, and PoCL's account of its compiler's work.
start() {
  POCL_DEBUG=llvm "$program" bench "$model".{cfg,weights} -device opencl -runs 1 >/dev/null 2>"$scratch/$1" ||
    fail "the $1 start failed: $(tail -n 1 "$scratch/$1")"
}

cache_entries() { find "$DETECTOR_CACHE_DIR" -type f -printf '%p %T@\n' | sort; }

# The second start gets an empty cache of PoCL's own, so only our stored binary can spare it the compiler.
check_second_start() {
  local model=$SHARED/models/yolo-fastest-1.1 work='^(Building|Tuning) ' entries began
  if [[ ! -e $model.cfg ]]; then
    model=$scratch/spot
    (cd "$scratch" && python3 "$CHECKS/../project/spot_model.py")
  fi
  start first
  [[ $(grep -Ec "$work" "$scratch/first") == 2 ]] || fail "the first start did not say that it builds and tunes"
  entries=$(cache_entries)
  began=$(date +%s%N)
  POCL_CACHE_DIR=$scratch/pocl start second
  ! grep -E "$work|Built a .*WG function|[Gg]enerating an object file" "$scratch/second" ||
    fail "the second start compiled or tuned"
  [[ $(cache_entries) == "$entries" ]] || fail "the second start changed the cache"
  echo "second start: compiled and tuned nothing, $((($(date +%s%N) - began) / 1000000)) ms with its runs"
}

check_kernels() {
  install_missing oclgrind=oclgrind "${TEST_NEEDS[@]}"
  if [[ -z $program ]]; then
    make configure OPENCL=1 CMAKE_FLAGS=-DDETECTOR_TESTS=ON
    cmake --build build --target opencl_tests
    program=build/bin/opencl_tests
  fi
  # As the only driver, so that it is opencl:0.
  mkdir "$scratch/vendors"
  find /usr/lib /usr/local/lib -name liboclgrind-rt-icd.so -print -quit >"$scratch/vendors/oclgrind.icd"
  OCL_ICD_VENDORS=$scratch/vendors OCLGRIND_DATA_RACES=1 OCLGRIND_UNIFORM_WRITES=1 OCLGRIND_CHECK_API=1 \
    OCLGRIND_LOG=$scratch/faults "$program" --gtest_filter='*EveryKernelOnATinyGraph' | tee "$scratch/tests"
  [[ -e $scratch/faults && ! -s $scratch/faults ]] ||
    fail "Oclgrind did not run, or says: $(head -n 30 "$scratch/faults")"
  "$program" --gtest_also_run_disabled_tests --gtest_filter='*SmallWorkGroups*' | tee -a "$scratch/tests"
  [[ $(grep -c 'PASSED  \] 1 test' "$scratch/tests") == 2 ]] || fail "a test was skipped"
}

[[ $mode =~ ^(quick|full|kernels)$ ]] || fail "say quick, full or kernels"
install_missing CL/cl.h=opencl-c-headers
compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null || install_packages pocl-opencl-icd
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export DETECTOR_CACHE_DIR=$scratch/cache

status=0
if [[ $mode == kernels ]]; then
  check_kernels
else
  if [[ -z $program ]]; then
    make OPENCL=1
    program=./detector
  fi
  check_second_start
  seeded=(cfg/*.cfg)
  [[ $mode == full ]] || seeded=(cfg/yolov7-tiny.cfg)
  check_networks "$program" "${seeded[@]}" --flags='-device opencl -precision '{fp32,fp16} || status=1
  under_limits check_networks "$program" cfg/yolov4-tiny.cfg --flags='-device opencl -precision fp32' || status=1
  if have_shared conformance "Darknet's recorded results on OpenCL"; then
    few=(yolo-fastest-1.1-dog yoloface-500k-v2-se yolov4-tiny)
    if [[ $mode == quick ]]; then
      check fp32 fp32 layers "${few[@]}" || status=1
      check fp16 fp16 "${few[@]}" || status=1
    else
      check fp32 fp32 '*' || status=1
      check fp16 fp16 trained main || status=1
    fi
    under_limits check limits fp32 'conv-*' routes "${few[@]}" || status=1
  fi
fi
conclude "check_opencl $mode" $status
