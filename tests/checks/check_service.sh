#!/usr/bin/env bash
# Checks `detector serve` and demo's ports with programs that others wrote. It installs what it needs.
#
#   tests/checks/check_service.sh [clients] [page] [stalls]  all three by default, as in CI
#   tests/checks/check_service.sh overload MODEL JPEGS       100,000 requests at ten times what it can serve
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/scripts/packages.sh"

python_environment "$TOOLS/service" "$root/tests/checks/service/requirements.txt"
export PYTHONPATH=$root/tests/checks/video no_proxy=127.0.0.1
check() { "$TOOLS/service/bin/python" -B "$root/tests/checks/service/service_$1.py" "${@:2}"; }

(($#)) || set -- clients page stalls
if [[ $1 == overload ]]; then
  check "$@"
  exit
fi
photograph=$(sample_photograph)
for name in "$@"; do
  [[ $name != page ]] || install_missing chromium=chromium
  check "$name" "$photograph"
done
