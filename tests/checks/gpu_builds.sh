# What check_toolchains.sh and check_cuda11.sh do to a build for real GPUs. Sourced in the checkout's root.
# shellcheck shell=bash
source tests/checks/rig.sh
source tests/checks/old_toolchains.sh

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# make_with_gcc9 CONDA_FOLDER SETTING...: the system's OpenCV and FFmpeg are too new for this compiler's C library.
make_with_gcc9() {
  local tools=$1/bin
  shift
  PATH=$tools:$PATH make CC="$tools/x86_64-conda-linux-gnu-gcc" CXX="$tools/x86_64-conda-linux-gnu-g++" \
    GPU=1 CUDNN=1 CUDNN_HALF=1 FFMPEG=0 OPENCV=0 STB_INCLUDE_DIR="${STB_INCLUDE_DIR:-/usr/include/stb}" "$@"
}

# check_tree TREE CODE [EMULATOR...]: each binary holds CODE, as in "sm_72 compute_72", and --version agrees.
check_tree() {
  local tree=$1 expected=$2 binary held version part
  shift 2
  [[ -n $expected ]] || fail "$tree was built for no GPU"
  for binary in "$tree"/{bin/detector,lib/libdetector.so,lib/libdarknet.so}; do
    held=$(python3 tests/checks/gpu_code.py "$binary")
    [[ $held == "$expected" ]] || fail "$binary holds '$held' instead of '$expected'"
    [[ ! $(readelf -d "$binary") =~ libcu(da|dnn|blas) ]] || fail "$binary would not start where CUDA is absent"
  done
  version=$("$@" "$tree/bin/detector" --version)
  for part in GPU=1 CUDNN=1 CUDNN_HALF=1 "$expected"; do
    [[ $version == *"$part"* ]] || fail "--version does not say $part: $version"
  done
  echo "ok: $tree holds $expected"
}

# check_sass BINARY ARCHITECTURE
check_sass() {
  install_disassembler "$TOOLS/cuobjdump-12.9"
  PATH=$TOOLS/cuobjdump-12.9/bin:$PATH tests/checks/check_sass.py "$@"
}

# check_targets CONDA_FOLDER TREE [SETTING]...: Xavier, V100 and Orin. They share a tree, so the later ones compile
# little more than the kernels.
check_targets() {
  local target number
  for target in xavier:72 v100:70 orin:87; do
    number=${target#*:}
    make_with_gcc9 "$1" BUILD="$2" TARGET="${target%:*}" "${@:3}"
    check_tree "$2" "sm_$number compute_$number"
    check_sass "$2/bin/detector" "$number"
  done
}

# check_cudnn_parts TREE [LIBCUDNN]...
check_cudnn_parts() {
  cmake --build "$1" --target cudnn-probe
  part tests/checks/check_cudnn_parts.py "$1/bin/cudnn-probe" "${@:2}"
}
