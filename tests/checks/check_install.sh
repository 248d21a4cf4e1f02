#!/usr/bin/env bash
# Builds a copy of the checkout, installs it, deletes the copy and moves the installed tree. The program must still
# detect, also through its OpenCV module, and so must a project that links the library by CMake or by pkg-config.
# The man page, the completions, the units and the packages of `make package` are checked too. Arguments go to make.
set -euo pipefail
root=$(cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.." && pwd)
source "$root/tests/checks/rig.sh"
install_missing "${BUILD_NEEDS[@]}" "${TEST_NEEDS[@]}" "${PACKAGE_NEEDS[@]}" pkg-config=pkg-config man=man-db zsh=zsh \
  systemd-analyze=systemd
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export DETECTOR_CACHE_DIR=off

# expect WHAT TEXT COMMAND...: the command succeeds and prints the text.
expect() {
  local output
  if ! output=$("${@:3}" 2>&1) || [[ $output != *"$2"* ]]; then
    printf 'FAILED: %s: expected "%s" from %s, but got:\n%s\n' "$1" "$2" "${*:3}" "$output" >&2
    exit 1
  fi
  echo "ok: $1"
}

mkdir checkout
tar -C "$root" --exclude=./.git --exclude='./build*' -c . | tar -C checkout -x
if [[ -v CCACHE_BASEDIR ]]; then export CCACHE_BASEDIR=$work/checkout; fi
expect "make install" "bin/detector" make -C checkout install PREFIX=/opt/detector DESTDIR="$work/staged" "$@"
expect "make package" ".deb" make -C checkout package DIST="$work/dist" "$@"
rm -r checkout
prefix="$work/moved prefix"
mv staged/opt/detector "$prefix"
libraries=$(dirname "$prefix"/lib*/libdetector.so)

python3 "$root/tests/project/spot_model.py"
model=(spot.cfg spot.weights spot.names)
found="spot: 88%"
expect "the program detects" "$found" "$prefix/bin/detector" test "${model[@]}" spot.ppm -dont_show
expect "the published networks are there" "[yolo]" cat "$prefix/share/detector/cfg/yolov4.cfg"
expect "libdarknet.so is there" "network_predict_image" nm -D --defined-only "$libraries/libdarknet.so"

version=$("$prefix/bin/detector" --version)
picture=spot.ppm
ffmpeg -v error -nostdin -i spot.ppm spot.tiff -pix_fmt yuv420p spot.mp4
[[ $version != *OPENCV=1* ]] || picture=spot.tiff # Which only OpenCV's module reads.
if [[ $version =~ (FFMPEG|OPENCV)=1 ]]; then
  ln -s "$prefix/bin/detector" linked
  expect "the program finds its module, even through a link" "$found" ./linked demo "${model[@]}" spot.mp4 -dont_show
else
  skip "finding the video module" "this build has FFMPEG=0 and OPENCV=0"
fi

expect "the man page and the completions follow --help" OK \
  env PREFIX="$prefix" python3 -B "$root/tests/checks/check_documents.py"

tar -xf dist/detector-*.tar.gz
expect "the tarball's program detects" "$found" detector-*/bin/detector test "${model[@]}" "$picture" -dont_show
dpkg-deb --raw-extract dist/detector_*.deb deb
expect "so does the .deb's" "$found" deb/usr/bin/detector test "${model[@]}" "$picture" -dont_show
expect "the .deb has the model, the page and the completions" "" ls deb/usr/share/{detector/weights/builtin.weights16,\
man/man1/detector.1.gz,bash-completion/completions/detector,zsh/vendor-completions/_detector}
expect "its settings are a conffile" "bind: 127.0.0.1" cat "deb$(<deb/DEBIAN/conffiles)"
for need in HTTP=libmicrohttpd12 YAML=libyaml-0-2 XML=libexpat1; do
  [[ $version != *"${need%=*}=1"* ]] || expect "it depends on ${need#*=}" "${need#*=}" grep ^Depends: deb/DEBIAN/control
done
expect "but not on the video libraries" "" bash -c '! grep -E "^Depends:.*lib(av|opencv)" deb/DEBIAN/control'
# systemd only warns of a wrong setting. It looks for the program in the system's folders, where this one is not.
sed -i "s|^ExecStart=detector|ExecStart=$work/deb/usr/bin/detector|" deb/usr/lib/systemd/system/*
expect "systemd has no complaint about the units" "" \
  bash -c 'systemd-analyze verify --man=no "$@" >complaints 2>&1 && ! grep detector complaints' - deb/usr/lib/systemd/system/*

expect "CMake finds the package" "written" cmake -S "$root/tests/project/client" -B client -DCMAKE_PREFIX_PATH="$prefix"
expect "the CMake project builds" "client" cmake --build client
expect "the CMake project detects" "$found" client/client "${model[@]}" "$picture"
expect "it catches the library's errors" "absent.jpg: cannot read" bash -c 'client/client "$@" absent.jpg; (($? == 1))' - "${model[@]}"

flags=()
eval "flags=($(PKG_CONFIG_PATH=$libraries/pkgconfig pkg-config --cflags --libs detector))" # It escapes the blank.
expect "pkg-config's flags build it too" "" c++ -std=c++17 "$root/tests/project/client/client.cpp" "${flags[@]}" -o plain
expect "and that program detects" "$found" env LD_LIBRARY_PATH="$libraries" ./plain "${model[@]}" "$picture"

api='^(detector_|detector::((Context|Counter|Tracker)::[^S]|Model::|Error::|build_info|check_tile_options|decode_image|detect_tiled|export_onnx|list_devices|load_image|mask_polygons|self_test)|(typeinfo|typeinfo name|vtable) for detector::Error$)'
if nm -DC --defined-only "$libraries/libdetector.so" | cut -d' ' -f3- | grep -Ev "$api"; then
  echo "FAILED: libdetector.so exports the symbols above, which are not part of its API" >&2
  exit 1
fi
echo "ok: libdetector.so exports only its API"
conclude check_install
