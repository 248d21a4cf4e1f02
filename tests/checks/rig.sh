# What the shell checks share: where the reference data is, and how skips are reported. rig.py is its twin.
# shellcheck shell=bash disable=SC2034

CHECKS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=scripts/packages.sh
source "$CHECKS/../../scripts/packages.sh"
SHARED=${DETECTOR_SHARED:-$(realpath "$CHECKS/../../..")/shared}
[[ $SHARED == /* ]] || SHARED=$PWD/$SHARED
export DETECTOR_SHARED=$SHARED
SKIPPED_STATUS=77
has_skipped=

# skip WHAT [WHY]
skip() {
  echo "skipped: $1: ${2:-$SHARED is absent}"
  has_skipped=1
}

# have_shared FOLDER WHAT: whether the reference data has that folder. If not, WHAT is reported as skipped.
have_shared() {
  [[ -d $SHARED/$1 ]] || { skip "$2" && false; }
}

# part PROGRAM [ARGUMENT]...: runs a check or a test suite. Its skips become the caller's, and only a failure fails.
part() {
  local log status=0
  log=$(mktemp)
  "$@" 2>&1 | tee "$log" || status=${PIPESTATUS[0]}
  if ! python3 -B "$CHECKS/../support/list_skips.py" "$log" >/dev/null; then
    has_skipped=1
  elif ((status == SKIPPED_STATUS)); then
    skip "$*" "it gave no reason"
  fi
  rm "$log"
  ((status == SKIPPED_STATUS)) || return "$status"
}

# check_networks PROGRAM [ARGUMENT]...: check_networks.py, in an environment that has OpenCV.
check_networks() {
  python_environment "$TOOLS/peers" "$CHECKS/../../bench/peers.txt" &&
    "$TOOLS/peers/bin/python" -B "$CHECKS/check_networks.py" "$@"
}

# conclude NAME [STATUS]: prints the verdict and exits. The status is 0 only if nothing failed and nothing was skipped.
conclude() {
  local status=${2:-0} verdict=FAILED
  if ((status == 0)) && [[ -n $has_skipped ]]; then
    status=$SKIPPED_STATUS verdict="incomplete, with no failure,"
  elif ((status == 0)); then
    verdict=passed
  fi
  echo "$1: $verdict in $SECONDS s"
  exit "$status"
}
