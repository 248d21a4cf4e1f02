# Sourced by the scripts that may install packages. They install only what is missing, and only on Debian and Ubuntu.
# shellcheck shell=bash disable=SC2034

have_header() {
  local folder
  for folder in /usr/include /usr/include/*-linux-gnu /usr/local/include; do
    [[ -e $folder/$1 ]] && return
  done
  return 1
}

install_packages() {
  local sudo=()
  if ! command -v apt-get >/dev/null; then
    echo "note: without apt-get, install your system's equivalents of: $*" >&2
    return
  fi
  echo "Installing $*" >&2
  ((EUID == 0)) || sudo=(sudo)
  # One broken third-party source fails the update, yet leaves the lists that matter.
  "${sudo[@]}" apt-get update -qq >&2 || true
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

# install_missing PROBE=PACKAGE...: a probe that starts with a slash is a file, another with a slash is a header, and
# any other is a program.
install_missing() {
  local need probe missing=()
  for need in "$@"; do
    probe=${need%=*}
    case $probe in
      /*) [[ -e $probe ]] ;;
      */*) have_header "$probe" ;;
      *) command -v "$probe" >/dev/null ;;
    esac || missing+=("${need#*=}")
  done
  ((${#missing[@]} == 0)) || install_packages "${missing[@]}"
}

# OpenCV by component: libopencv-dev would bring several times as much.
BUILD_NEEDS=(
  'g++=g++' make=make cmake=cmake stb/stb_image.h=libstb-dev ./jpeglib.h=libjpeg-dev
  opencv4/opencv2/highgui.hpp=libopencv-highgui-dev
  opencv4/opencv2/videoio.hpp=libopencv-videoio-dev
  libavformat/avformat.h=libavformat-dev libswscale/swscale.h=libswscale-dev
  libswresample/swresample.h=libswresample-dev CL/cl.h=opencl-c-headers ./microhttpd.h=libmicrohttpd-dev
  ./yaml.h=libyaml-dev nlohmann/json.hpp=nlohmann-json3-dev ./expat.h=libexpat1-dev
)
PACKAGE_NEEDS=(dpkg-shlibdeps=dpkg-dev)
TEST_NEEDS=(gtest/gtest.h=libgtest-dev python3=python3 ffmpeg=ffmpeg
  fc-match=fontconfig /usr/share/fonts/truetype/dejavu/DejaVuSans.ttf=fonts-dejavu-core
  curl=curl openssl=openssl /etc/OpenCL/vendors/pocl.icd=pocl-opencl-icd
  "/usr/lib/$(uname -m)-linux-gnu/gstreamer-1.0/libgst"{app.so=gstreamer1.0-plugins-base,jpeg.so=gstreamer1.0-plugins-good})

# Where tools that do not come from apt are kept, outside the checkout.
TOOLS=${DETECTOR_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/detector-toolchains}

# Prints the path of NASA's public-domain portrait of Eileen Collins, from scikit-image's package, which is not installed.
sample_photograph() {
  local photograph=$TOOLS/astronaut.png folder sudo=()
  if [[ ! -s $photograph ]]; then
    echo "Fetching a photograph from the package python3-skimage" >&2
    ((EUID == 0)) || sudo=(sudo)
    mkdir -p "$TOOLS" && folder=$(mktemp -d) || return
    fetch() { (cd "$folder" && apt-get download -qq python3-skimage 2>/dev/null); }
    if command -v apt-get >/dev/null && { fetch || { "${sudo[@]}" apt-get update -qq >&2; fetch; }; }; then
      dpkg-deb --fsys-tarfile "$folder"/*.deb | tar -xO --wildcards '*/data/astronaut.png' >"$folder/picture" &&
        mv "$folder/picture" "$photograph"
    fi
    rm -r "$folder"
  fi
  if [[ ! -s $photograph ]]; then
    echo "error: the sample photograph needs apt-get and a network; name a picture of your own" >&2
    return 1
  fi
  echo "$photograph"
}

# python_environment FOLDER REQUIREMENTS
python_environment() {
  cmp -s "$2" "$1/requirements.txt" && return
  python3 -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
  python3 -m venv --clear "$1" && "$1/bin/pip" install --quiet --disable-pip-version-check -r "$2" &&
    cp "$2" "$1/requirements.txt"
}

# conda_environment FOLDER PACKAGE...: creates it from conda-forge, unless it already holds these packages.
conda_environment() {
  local folder=$1
  shift
  [[ -f $folder/.packages && $(<"$folder/.packages") == "$*" ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "error: micromamba is needed to install $*; see https://mamba.readthedocs.io" >&2
    return 1
  fi
  micromamba create -q -y -p "$folder" -c conda-forge --override-channels "$@" >&2
  echo "$*" >"$folder/.packages"
}
