#!/usr/bin/env bash
# Checks the page of `map -out_dir` in Chromium, which it installs if it must. Screenshots go to build/.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/scripts/packages.sh"

install_missing chromium=chromium
PYTHONPATH=$root/tests/checks/video:$root/tests/checks/service python3 -B "$root/tests/checks/report_page.py"
