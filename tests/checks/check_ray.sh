#!/usr/bin/env bash
# Installs the package with [ray], checks the types of detector.batch, and runs its tests. Among them, a cluster of two
# nodes must give the results of one process, each picture and frame once, also when workers or a node are killed.
# No process may try any address but loopback, or look up a name.
#
#   tests/checks/check_ray.sh [PYTEST FLAG]...
#
# PYTHON names another interpreter. RAY_ENVIRONMENT names an environment that has all this installed already.
set -euo pipefail
root=$(cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.." && pwd)
source "$root/tests/checks/rig.sh"
python=${PYTHON:-python3}
environment=${RAY_ENVIRONMENT:-$TOOLS/ray}
unset PYTHONPATH PYTHONDONTWRITEBYTECODE
export PIP_DISABLE_PIP_VERSION_CHECK=1 RAY_USAGE_STATS_ENABLED=0

install_missing "${BUILD_NEEDS[@]}" strace=strace ip=iproute2
if [[ -z ${RAY_ENVIRONMENT:-} ]]; then
  "$python" -c 'import ensurepip' 2>/dev/null || install_packages python3-venv
  "$python" -c 'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null || install_packages python3-dev
  [[ -x $environment/bin/pip ]] || "$python" -m venv "$environment"
  # As in check_python.sh, so that ccache has the objects already. Ray's version is the one that docs/ray.md names.
  CXX=${CXX:-c++} SKBUILD_BUILD_DIR=build-python CCACHE_BASEDIR=${CCACHE_BASEDIR:-/} "$environment/bin/pip" install \
    --quiet --no-compile --constraint "$root/.ci/requirements.txt" "${root}[ray]" ray==2.61.0 mypy psutil pytest
fi

(cd "$root" && MYPYPATH=python "$environment/bin/mypy" --follow-imports=silent --package detector.batch)

# Compiled now, since Ray gives its processes only seconds to start.
"$environment/bin/python" -c 'import ray.data, ray.dashboard.agent, ray._private.runtime_env.agent.runtime_env_agent'

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
isolated=()
for flags in --net "--net --map-root-user"; do
  read -ra attempt <<<"unshare $flags"
  if "${attempt[@]}" ip link set lo up 2>/dev/null; then
    isolated=("${attempt[@]}" sh -c 'ip link set lo up && exec "$@"' -)
    break
  fi
done
((${#isolated[@]})) || echo "note: no network namespace can be made here, so the tests see the machine's network" >&2

# strace waits for every descendant, so a process that is left behind fails the check too.
part "${isolated[@]}" timeout --kill-after=10 1800 \
  strace --follow-forks --seccomp-bpf --quiet=all --signal=none --trace=connect,sendto --string-limit=64 --output=calls \
  "$environment/bin/python" -B -m pytest -q -rfEs -p no:cacheprovider "$root/python/tests/batch" "$@"

grep -E 'sa_family=AF_INET6?,' calls >addressed || { echo "FAILED: strace saw no connection at all" >&2 && exit 1; }
if grep -vE '"((::ffff:)?127\.[0-9.]+|::1)"' addressed || grep -F 'htons(53)' addressed; then
  echo "FAILED: the calls above reach beyond loopback, or look up a name" >&2
  exit 1
fi
echo "ok: all $(wc -l <addressed) connections and datagrams went to loopback"
conclude check_ray
