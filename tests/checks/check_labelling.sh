#!/usr/bin/env bash
# Reads what -export_labels writes with supervision and Label Studio's converter, which it installs.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/scripts/packages.sh"

python_environment "$TOOLS/labelling" "$root/tests/checks/labelling/requirements.txt"
export PYTHONPATH=$root/tests/checks/video:$root/tests/project
"$TOOLS/labelling/bin/python" -B "$root/tests/checks/labelling/labelling_readers.py"
