#!/usr/bin/env bash
# Builds against other video libraries than the system's, from conda-forge, and runs the video tests on each.
#
#   tests/checks/check_video_libraries.sh [oldest] [newest] [opencv5] [plain]    all, or those named
#
#   oldest   FFmpeg 4.2, as on JetPack 5; conda-forge's build has no encoder for .webm
#   newest   the newest FFmpeg
#   opencv5  OpenCV 5, with the FFmpeg that it brings; conda-forge's build has no GStreamer
#   plain    FFMPEG=0, so that the system's OpenCV reads and writes
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source tests/checks/rig.sh
(($#)) || set -- oldest newest opencv5 plain
install_missing "${BUILD_NEEDS[@]}" "${TEST_NEEDS[@]}"

# check LIBRARY FOLDER SWITCH...: the module of that library must load it from the folder.
check() {
  local module=$tree/lib/libdetector_$1.so folder=$2
  shift 2
  # conda-forge's libraries need its own libstdc++, and the program is the first to load one.
  local flags="-DDETECTOR_TESTS=ON -DCMAKE_BUILD_RPATH=$root/lib"
  make configure BUILD="$tree" GPU=0 OPENCL=0 CMAKE_FLAGS="$flags" "$@" | grep -E '^-- (FFMPEG|OPENCV)='
  cmake --build "$tree" --parallel "$(nproc)" --target video_tests vision_tests
  ldd "$module" | grep -E "lib(avformat|opencv_videoio)\S* => $folder"
  part "$tree/bin/video_tests" --gtest_brief=1
  part "$tree/bin/vision_tests" --gtest_brief=1
}

for name in "$@"; do
  echo "=== $name"
  root=$TOOLS/video-$name
  tree=build-video-$name
  case $name in
    oldest) conda_environment "$root" ffmpeg=4.2 ;;
    newest) conda_environment "$root" ffmpeg ;;
    opencv5) conda_environment "$root" libopencv=5 ;;
    plain) ;;
    *) echo "there is no check $name; choose from: oldest newest opencv5 plain" >&2 && exit 2 ;;
  esac
  case $name in
    oldest)
      skip "writing .webm with FFmpeg 4.2" "conda-forge's build has no encoder for it"
      DETECTOR_TEST_WITHOUT_VPX=1 check ffmpeg "$root" FFMPEG=1 FFMPEG_ROOT="$root" OPENCV=0
      ;;
    newest) check ffmpeg "$root" FFMPEG=1 FFMPEG_ROOT="$root" OPENCV=0 ;;
    opencv5)
      skip "GStreamer pipelines with OpenCV 5" "conda-forge's build has no GStreamer"
      GTEST_FILTER='-GStreamer.*' OpenCV_DIR=$root/lib/cmake/opencv5 \
        check opencv "$root" FFMPEG=1 FFMPEG_ROOT="$root" OPENCV=1
      ;;
    plain) check opencv / FFMPEG=0 OPENCV=1 ;;
  esac
done
conclude "check_video_libraries $*"
