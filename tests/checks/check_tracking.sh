#!/usr/bin/env bash
# Builds the program and the Python package, installs their peers, and runs check_tracking.py and check_tiling.py.
#
#   tests/checks/check_tracking.sh          all of it; the crossings and the mosaics need the reference data
#   tests/checks/check_tracking.sh quick    only the generated scenes, with two seeds
set -euo pipefail
root=$(cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.." && pwd)
source "$root/tests/checks/rig.sh"
cd "$root"
[[ ${1:-quick} == quick ]] || { echo "there is no check $1; say quick, or nothing" >&2 && exit 2; }

install_missing "${BUILD_NEEDS[@]}"
python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
python3 -c 'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null || install_packages python3-dev
python=$TOOLS/tracking/bin/python
[[ -x $python ]] || python3 -m venv "$TOOLS/tracking"
# As in check_python.sh, so that ccache has the objects already.
CXX=${CXX:-c++} SKBUILD_BUILD_DIR=build-python CCACHE_BASEDIR=${CCACHE_BASEDIR:-/} \
  "$python" -m pip install --quiet --no-compile --disable-pip-version-check -r tests/checks/tracking.txt .

if [[ ${1:-} == quick ]]; then
  "$python" -B tests/checks/check_tracking.py scenes --seeds 2
else
  make
  "$python" -B tests/checks/check_tracking.py scenes
  part "$python" -B tests/checks/check_tracking.py crossings --program ./detector
  part "$python" -B tests/checks/check_tiling.py ./detector
fi
conclude check_tracking
