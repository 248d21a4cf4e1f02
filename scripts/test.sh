#!/usr/bin/env bash
# Installs what a bare Debian or Ubuntu lacks, builds detector and runs its tests. Arguments, such as GPU=0, go to make.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/packages.sh

install_missing "${BUILD_NEEDS[@]}" "${TEST_NEEDS[@]}"
make test "$@"
