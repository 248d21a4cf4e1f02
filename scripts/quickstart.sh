#!/usr/bin/env bash
# Installs what a bare Debian or Ubuntu lacks, builds detector, and finds the objects in a picture.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/scripts/packages.sh"

if (($# == 0)); then
  echo "usage: $0 [NAMES] [CFG WEIGHTS] IMAGE... [FLAG]..." >&2
  echo "For example: $0 data/coco.names cfg/yolov4-tiny.cfg yolov4-tiny.weights street.jpg" >&2
  exit 2
fi

install_missing "${BUILD_NEEDS[@]}"
make -C "$root" --no-print-directory >&2
exec "$root/detector" test "$@"
