#!/usr/bin/env bash
# Installs what a bare Debian or Ubuntu lacks, builds detector, and finds the objects in a picture.
#
#   scripts/quickstart.sh                                     the built-in model, on a public-domain photograph
#   scripts/quickstart.sh [[NAMES] CFG WEIGHTS] PICTURE...    all arguments go to `detector test`
#
# The switches of make are read from the environment, as in `GPU=0 scripts/quickstart.sh`.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/scripts/packages.sh"

install_missing "${BUILD_NEEDS[@]}"
make -C "$root" --no-print-directory >&2
(($# == 0)) || exec "$root/detector" test "$@"

photograph=$(sample_photograph)
"$root/detector" test "$photograph" -dont_show
echo "The boxes are drawn in predictions.jpg. For a picture of your own: $root/detector test PICTURE" >&2
