#!/usr/bin/env bash
# After each way of installing, detection must work outside the checkout, with the built-in model.
#
#   tests/checks/check_python.sh [make] [pip] [git]    all three, or those named
#
#   make  `make install`, with the tree moved afterwards
#   pip   `pip install .` into a clean environment, then its `detector` command and the package's tests
#   git   the same with `pip install git+file://...` of the last commit, as on a machine that has only a compiler
#
# The package's tests compare it with the program: the one that `make` installed, else DETECTOR_PROGRAM, else the
# checkout's. PYTHON names another interpreter.
set -euo pipefail
root=$(cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.." && pwd)
source "$root/tests/checks/rig.sh"
python=${PYTHON:-python3}
(($#)) || set -- make pip git
for way in "$@"; do
  [[ $way =~ ^(make|pip|git)$ ]] || { echo "there is no check $way; choose from: make pip git" >&2 && exit 2; }
done

install_missing "${BUILD_NEEDS[@]}" git=git curl=curl ffmpeg=ffmpeg
"$python" -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
"$python" -c 'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null || install_packages python3-dev
[[ -z ${DETECTOR_PROGRAM:-} ]] || DETECTOR_PROGRAM=$(realpath "$DETECTOR_PROGRAM")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
picture=$(sample_photograph)
unset PYTHONPATH
export DETECTOR_CACHE_DIR=off PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONDONTWRITEBYTECODE=1
# With make's name for the compiler and a folder as deep as make's, ccache has the engine's objects already.
export CXX=${CXX:-c++} SKBUILD_BUILD_DIR=build-python CCACHE_BASEDIR=${CCACHE_BASEDIR:-/}

# expect WHAT TEXT COMMAND...: the command succeeds and prints the text.
expect() {
  if ! "${@:3}" >output 2>&1 || ! grep -qF -- "$2" output; then
    printf 'FAILED: %s: expected "%s" from %s, but got:\n' "$1" "$2" "${*:3}" >&2
    tail -n 60 output >&2
    exit 1
  fi
  echo "ok: $1"
}

# fails_with STATUS COMMAND...
fails_with() {
  local status=0
  "${@:2}" || status=$?
  ((status == $1))
}

# check_package ENVIRONMENT [PACKAGE]...: the tests of packages that are not named are skipped.
check_package() {
  expect "the package finds the person" "'person'" "$1/bin/python" -c \
    'import detector, sys; print(detector.Detector()(sys.argv[1])[0].summary())' "$picture"
  "$1/bin/pip" install --quiet --no-compile 'pytest<=9.2.0' "${@:2}"
  [[ -n ${DETECTOR_PROGRAM:-} ]] || env -u CXX make -C "$root" # The tests compare with the program.
  part "$1/bin/python" -m pytest -q -rfEs -p no:cacheprovider "$root/python/tests/package"
}

check_make() {
  expect "make install" "bin/detector" env -u CXX make -C "$root" install PREFIX="$work/prefix"
  mv prefix moved
  expect "the program finds the person" person: moved/bin/detector test "$picture" -dont_show
  export DETECTOR_PROGRAM=$work/moved/bin/detector
}

check_pip() {
  local choice=GPU=
  if command -v nvcc >/dev/null; then choice=GPU=1; fi
  "$python" -m venv from-folder
  rm -rf "${root:?}/$SKBUILD_BUILD_DIR"
  expect "pip install ., which uses CUDA if there is one" $choice from-folder/bin/pip install -v --no-compile "$root"
  expect "the command finds the person" person: from-folder/bin/detector test "$picture"
  expect "so does python -m detector" person: from-folder/bin/python -m detector test "$picture"
  expect "its exit status comes through" "did you mean -thresh" fails_with 2 from-folder/bin/detector test -tresh 1
  ffmpeg -v error -nostdin -i "$picture" -pix_fmt yuv420p portrait.mp4
  expect "the command reads video" person: from-folder/bin/detector demo portrait.mp4 -dont_show
  check_package from-folder 'polars<=2.2.0' 'supervision<=0.34.3' # An older Python takes the newest that it can.
}

check_git() {
  local tool
  "$python" -m venv from-git
  mkdir bare
  for tool in cc c++ gcc g++ as ld ar ranlib strip git sh uname; do ln -s "$(command -v $tool)" bare; done
  local without="-DGPU=0 -DFFMPEG=0 -DHTTP=0 -DYAML=0 -DJSON=0 -DXML=0 -DCMAKE_DISABLE_FIND_PACKAGE_JPEG=ON -DCMAKE_IGNORE_PATH=/usr/include/stb"
  expect "pip install git+file://, without CMake, make, CUDA or any library" "Pillow will decode all" \
    env PATH="$work/bare" CMAKE_ARGS="$without" \
    from-git/bin/pip install -v --no-compile "git+file://$root@$(git -C "$root" rev-parse HEAD)"
  ffmpeg -v error -nostdin -i "$picture" portrait.ppm -pix_fmt yuv420p bare.mp4
  expect "the command finds the person, though it cannot draw" person: fails_with 1 from-git/bin/detector test portrait.ppm
  expect "it names what PNG needs" libstb-dev fails_with 1 from-git/bin/detector test "$picture"
  expect "and what video needs" libavformat-dev fails_with 1 from-git/bin/detector demo bare.mp4
  expect "and what the service needs" libmicrohttpd-dev fails_with 1 from-git/bin/detector serve -port 0
  check_package from-git
}

for way in "$@"; do "check_$way"; done
conclude "check_python $*"
