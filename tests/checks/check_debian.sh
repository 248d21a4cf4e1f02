#!/usr/bin/env bash
# Installs detector in bare Debian systems that debootstrap makes. It needs root, and is too slow for CI.
#
#   tests/checks/check_debian.sh [deb] [readme]    both, or those named
#
#   deb     the Dockerfile's last stage installs the .deb, which then detects, serves, and is purged
#   readme  the README's two commands on the last commit, and then the Dockerfile's first stage
#
# DEB names a package that is already made. ROOTS names a folder in which to keep the systems. The release, the mirror
# and the proxy are those of this machine's apt.
set -euo pipefail
root=$(cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.." && pwd)
source "$root/scripts/packages.sh"
(($#)) || set -- deb readme
for part in "$@"; do
  [[ $part =~ ^(deb|readme)$ ]] || { echo "there is no check $part; choose from: deb readme" >&2 && exit 2; }
done
((EUID == 0)) || { echo "error: debootstrap and chroot need root; run this with sudo" >&2 && exit 2; }
install_missing debootstrap=debootstrap git=git ip=iproute2 ffmpeg=ffmpeg

if [[ -z ${ROOTS:-} ]]; then
  ROOTS=$(mktemp -d /var/tmp/detector-roots.XXXXXX)
  trap 'rm -rf --one-file-system "$ROOTS"' EXIT
fi
mkdir -p "$ROOTS"
proxy=${http_proxy:-}
eval "$(apt-config shell proxy Acquire::http::Proxy)"

# new_system NAME: a copy of the bare system, which becomes $system.
new_system() {
  local release mirror
  if [[ ! -x $ROOTS/bare/usr/bin/apt-get || -d $ROOTS/bare/debootstrap ]]; then
    # shellcheck disable=SC2016  # The dollars are apt's.
    read -r release mirror < <(apt-get indextargets --format '$(CODENAME) $(REPO_URI)' 'Label: Debian' | sort) ||
      { echo "error: apt knows no mirror of Debian; run apt-get update, on a Debian" >&2 && exit 1; }
    http_proxy=$proxy debootstrap --variant=minbase "$release" "$ROOTS/bare" "$mirror"
  fi
  system=$ROOTS/$1
  rm -rf --one-file-system "$system"
  cp -a "$ROOTS/bare" "$system"
  cp /etc/hosts /etc/resolv.conf "$system/etc"
  apt-config dump Acquire::http Acquire::https Acquire::Check-Date Acquire::Check-Valid-Until >"$system/etc/apt/apt.conf.d/host"
  printf '#!/bin/sh\nexit 101\n' >"$system/usr/sbin/policy-rc.d" # No package may start a daemon.
  chmod +x "$system/usr/sbin/policy-rc.d"
}

# inside [--net] SCRIPT: runs it in $system; with --net, on a loopback of its own. The mounts and the processes belong
# to namespaces that end with the script, so none is left behind.
inside() {
  # shellcheck disable=SC2016
  unshare --mount --pid --fork --kill-child "${@:1:$#-1}" bash -ec '
    mount -t proc proc "$1/proc"
    mount -t sysfs -o ro sysfs "$1/sys"
    mount -t tmpfs tmpfs "$1/dev/shm"
    mount -t devpts -o newinstance,ptmxmode=666 devpts "$1/dev/pts"
    [[ $4 != --net ]] || ip link set lo up
    env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin ${3:+"http_proxy=$3" no_proxy=localhost,127.0.0.1} \
      chroot "$1" bash -euo pipefail -c "$2"' - "$system" "${*: -1}" "$proxy" "$1" </dev/null
}

# expect WHAT TEXT [--net] SCRIPT: the script succeeds and prints the text. All that it prints goes to NAME.log.
expect() {
  if ! inside "${@:3}" 2>&1 | tee -a "$system.log" >"$system.output" || ! grep -qF -- "$2" "$system.output"; then
    printf 'FAILED: %s: expected "%s", but got:\n' "$1" "$2" >&2
    tail -n 60 "$system.output" >&2
    exit 1
  fi
  echo "ok: $1 ($SECONDS s)"
}

# dockerfile INSTRUCTION N: the text of the Dockerfile's N-th such instruction.
dockerfile() { sed -z 's/\\\n//g' "$root/Dockerfile" | sed -n "s/^$1 //p" | sed -n "$2p"; }

# The shell's form of a list such as ["a", "b"].
words_of() { sed 's/.*\[//; s/\]$//; s/", "/" "/g' <<<"$1"; }

# serving COMMAND: a script in which the service's user runs it, detects a picture over HTTP, and stops it.
serving() {
  cat <<EOF
    $(dockerfile ENV 1) setpriv --reuid $(dockerfile USER 1) --regid detector --init-groups $1 &
    for _ in {1..240}; do $(words_of "$(dockerfile HEALTHCHECK 1)") && break; kill -0 \$!; sleep 0.5; done
    $(words_of "$(dockerfile HEALTHCHECK 1)") --fail
    curl --fail --silent --show-error --data-binary @/picture.png http://127.0.0.1:$(dockerfile EXPOSE 1)/detect
    kill -TERM \$! && wait \$!
EOF
}

check_deb() {
  if [[ -z ${DEB:-} ]]; then
    "$root/scripts/package.sh" DIST="$ROOTS/dist"
    DEB=$(echo "$ROOTS"/dist/*.deb)
  fi
  new_system deb
  cp "$DEB" "$system/tmp"
  cp "$(sample_photograph)" "$system/picture.png"
  expect "the Dockerfile's command installs the .deb" "Setting up detector" "$(dockerfile RUN 2)"
  expect "the program detects" person: "detector test picture.png"
  expect "no unit is enabled" none "find /etc -name 'detector*.service' | grep . || echo none"
  # shellcheck disable=SC2016
  expect "the unit's command serves" '"person"' --net \
    "$(serving '$(sed -n "s/^ExecStart=//p" /usr/lib/systemd/system/detector.service)')"
  expect "the container's command serves" '"person"' --net \
    "$(serving "$(words_of "$(dockerfile ENTRYPOINT 1)") $(words_of "$(dockerfile CMD 1)")")"

  ffmpeg -v error -nostdin -i "$system/picture.png" -pix_fmt yuv420p "$system/video.mp4"
  expect "video says what it lacks" "package ffmpeg" "! detector demo video.mp4"
  # shellcheck disable=SC2016
  expect "and works with the recommended packages" person: 'apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get satisfy -y -qq --no-install-recommends "$(dpkg-query -Wf "\${Recommends}" detector)"
    detector demo video.mp4 -out_filename drawn.mp4'
  expect "a purge leaves no settings and no cache" clean \
    "dpkg --purge detector && [[ ! -e /etc/detector && ! -e /var/cache/detector ]] && echo clean"
}

check_readme() {
  local commands
  new_system readme
  git -C "$root" archive --prefix=src/ HEAD | tar -C "$system" -x
  mapfile -t commands < <(sed -n '/^```sh/,/^```$/p; /^```$/q' "$system/src/README.md" | grep -v '^```')
  expect "${commands[0]%% *}" person: "cd /src; ${commands[0]}"
  expect "${commands[1]%% *}" "100% tests passed" "cd /src; ${commands[1]}"
  expect "the Dockerfile's command makes the .deb" .deb "cd /src; SWITCHES=; $(dockerfile RUN 1); ls dist/*.deb"
}

for part in "$@"; do "check_$part"; done
