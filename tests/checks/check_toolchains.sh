#!/usr/bin/env bash
# Builds for real GPUs, with the installed nvcc and with a toolchain as near to JetPack 5 as conda-forge has, and checks
# that the binaries hold the code that they claim, that this code uses tensor cores and no stack, and that a cuDNN with
# a part missing is an error. It needs no GPU.
#
#   tests/checks/check_toolchains.sh [FOLDER]    FOLDER holds that toolchain; by default it is installed with micromamba
set -euo pipefail
old=${1:+$(realpath "$1")}
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.."
source tests/checks/gpu_builds.sh

# The same switches as plain `make` chooses here, so that its objects are reused.
make GPU=1 CUDNN=1 CUDNN_HALF=1
check_tree build "$(sed -n 's/.*GPU_ARCHITECTURES "\(.*\)"/\1/p' build/generated/build_config.h)"
check_sass build/bin/detector 90
# cuDNN 9.10 is for CUDA 12 whatever the build is for, and so may need another cuBLAS.
install_volta_cudnn "$TOOLS/cudnn-9.10.2"
check_cudnn_parts build "$TOOLS/cudnn-9.10.2/lib/libcudnn.so.9"

if [[ -z $old ]]; then
  old=$TOOLS/cuda12
  install_cuda12 "$old"
fi
check_targets "$old" build-cuda12
check_cudnn_parts build-cuda12

"$old/bin/nvcc" -ccbin "$old/bin/x86_64-conda-linux-gnu-g++" -arch sm_87 \
  -c tests/checks/bad_kernels.cu -o build-cuda12/bad.o
said=$(check_sass build-cuda12/bad.o 87) && fail "check_sass.py passed bad_kernels.cu"
for fault in "no kernel run_block<TensorCoreAttention" "stack frame" "no HMMA" "no 128-bit load" "no LDGSTS"; do
  [[ $said == *"$fault"* ]] || fail "check_sass.py did not report '$fault' of bad_kernels.cu: $said"
done
echo "ok: check_sass.py reports each fault of bad_kernels.cu"
conclude check_toolchains
