#!/usr/bin/env bash
# Checks `detector demo` against real servers, clients and a browser, all on loopback. It installs what each check needs.
#
#   tests/checks/check_video.sh [speed] [lag] [faults] [soak] [view] [playback]    all, or those named
#
#   speed     end-to-end FPS beside the network alone and a Python loop; needs ../shared and a quiet machine
#   lag       the age of results from an RTSP server, which is then killed and restarted; needs a quiet machine
#   faults    frozen and dead servers, passwords in the libraries' logs, and SIGTERM during a stall
#   soak      memory over 50,000 frames with tracking and clients
#   view      /view in Chromium, with a screenshot in build/view.png
#   playback  drawn videos in Chromium, with their sound
#
# DETECTOR names a program that is already built.
set -euo pipefail
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.."
source tests/checks/rig.sh
(($#)) || set -- speed lag faults soak view playback
for check in "$@"; do
  [[ $check =~ ^(speed|lag|faults|soak|view|playback)$ ]] ||
    { echo "there is no check $check; choose from: speed lag faults soak view playback" >&2 && exit 2; }
done

install_missing "${BUILD_NEEDS[@]}" python3=python3 ffmpeg=ffmpeg
[[ -n ${DETECTOR:-} ]] || make >/dev/null
DETECTOR=$(realpath "${DETECTOR:-detector}")
export DETECTOR PYTHONDONTWRITEBYTECODE=1

install_gstreamer() {
  local packages=(python3-gi gir1.2-gst-rtsp-server-1.0 gstreamer1.0-plugins-{base,good,bad})
  dpkg -s "${packages[@]}" &>/dev/null || install_packages "${packages[@]}"
}

status=0
for check in "$@"; do
  python=python3
  case $check in
    speed)
      have_shared videos "the speed of demo" || continue
      python=$TOOLS/peers/bin/python
      if ! "$python" -c 'import cv2' 2>/dev/null; then
        python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
        python3 -m venv "$TOOLS/peers"
        "$python" -m pip install --quiet --disable-pip-version-check -c bench/peers.txt opencv-python-headless
      fi
      ;;
    lag | faults) install_gstreamer ;;
    view | playback) install_gstreamer && install_missing chromium=chromium ;;
  esac
  "$python" "tests/checks/video/video_$check.py" || status=1
done
conclude "check_video $*" $status
