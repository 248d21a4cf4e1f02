#!/usr/bin/env bash
# Installs what a bare Debian or Ubuntu lacks, and makes the .deb and the tarball in dist/. Arguments go to make.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/packages.sh

install_missing "${BUILD_NEEDS[@]}" "${PACKAGE_NEEDS[@]}"
make package "$@"
