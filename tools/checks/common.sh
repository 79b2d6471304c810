# shellcheck shell=bash disable=SC2034
# Sourced by the tools/check-* scripts. Downloads are kept in $cache; all else is gone when the script ends.
# Mirrors come from the environment: DEBIAN_MIRROR, and pip's own PIP_INDEX_URL and PIP_CERT.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
source tools/venv.sh

cache=${XDG_CACHE_HOME:-$HOME/.cache}/edgekde-checks
mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
mkdir -p "$cache"
choose_python "$checkout/.venv-python" "python$python_version" python3
scratch=$(mktemp -d "$cache/run.XXXXXX")
finish() {
    rm -rf --one-file-system "$scratch"
    echo "Took $SECONDS s."
}
trap finish EXIT
export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore

fail() {
    echo "$*" >&2
    exit 1
}

need_root() {
    ((EUID == 0)) || fail "This check unpacks Debian trees and makes namespaces, so run it as root."
}

# quietly COMMAND...: shows the output only if the command fails.
quietly() {
    "$@" >"$scratch/output" 2>&1 || {
        tail -n 40 "$scratch/output" >&2
        fail "Failed: $1"
    }
}

# Sets $source to a copy of $REVISION, or else of HEAD, so that editing can go on during a long check.
export_source() {
    source=$scratch/edgekde
    mkdir "$source"
    echo "Checking $(git rev-parse --short "${REVISION:-HEAD}")"
    git archive "${REVISION:-HEAD}" | tar -x -C "$source"
}

# debian_tree NAME SUITE OPTIONS...: makes $cache/NAME with mmdebstrap, unless it is there.
debian_tree() {
    local name=$1 suite=$2
    shift 2
    [[ -d $cache/$name ]] && return
    install_packages mmdebstrap debian-archive-keyring
    echo "Fetching $name"
    quietly mmdebstrap "$@" "$suite" "$scratch/$name" "$mirror"
    mv "$scratch/$name" "$cache/$name"
}

# Sets $qemu. It is unpacked rather than installed, which would register it for the whole machine.
# Debian 12's own release gives ONNX Runtime an x86 /proc/cpuinfo, and crashes it.
fetch_qemu() {
    debian_tree qemu trixie --variant=extract --include=qemu-user
    qemu=$cache/qemu/usr/bin/qemu-aarch64
}

# Sets $arm_python to a folder with a Python for aarch64, made to lie in /usr/local. Debian's releases have none so new.
fetch_arm_python() {
    arm_python=$cache/python-$python_version-aarch64
    [[ -d $arm_python ]] && return
    command -v micromamba >/dev/null || fail "This takes a Python for ARM from conda-forge; install micromamba."
    echo "Fetching Python for ARM"
    CONDA_OVERRIDE_GLIBC=2.35 quietly micromamba create --yes --no-pyc --always-copy --platform linux-aarch64 \
        --channel conda-forge --prefix "$scratch/python" --relocate-prefix /usr/local "python=$python_version" pip
    mv "$scratch/python" "$arm_python"
}

# fetch_wheels MACHINE: sets $wheels to a folder with all that the lock files name.
fetch_wheels() {
    wheels=$cache/wheels-$python_version-$1
    mkdir -p "$wheels"
    need_uv
    local lock platforms=()
    for platform in manylinux2014 manylinux_2_{17..35}; do platforms+=(--platform "${platform}_$1"); done
    for lock in "$source"/tools/locks/*.txt; do
        cmp -s "$lock" "$wheels/${lock##*/}" && continue
        quietly "$cache/uv/bin/pip" download --no-deps --require-hashes --only-binary :all: \
            "${platforms[@]}" --dest "$wheels" --requirement "$lock"
        cp "$lock" "$wheels/"
    done
}

# Sets $native to a Python with the locked libraries. The checkout's .venv would end up belonging to root.
need_native_python() {
    need_uv
    native=$cache/venv/bin/python
    is_right_python "$native" || quietly "$uv" venv --clear --python "$python" "$cache/venv"
    quietly "$uv" pip sync --python "$native" --require-hashes "$source/tools/locks/runtime.txt"
}

# Sets $uv, which can resolve for other Pythons and for the lowest versions. It is given pip's mirror.
need_uv() {
    uv=$cache/uv/bin/uv
    if ! is_right_python "$cache/uv/bin/python" || [[ ! -x $uv ]]; then
        rm -rf "$cache/uv"
        venv_with_pip "$python" "$cache/uv"
        quietly "$cache/uv/bin/pip" install --upgrade pip uv
    fi
    export UV_CACHE_DIR=$cache/uv-cache
    [[ -z ${PIP_INDEX_URL:-} ]] || export UV_DEFAULT_INDEX=$PIP_INDEX_URL
    [[ -z ${PIP_CERT:-} ]] || export SSL_CERT_FILE=$PIP_CERT
}
