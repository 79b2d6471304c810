# shellcheck shell=bash
# Sourced by the scripts beside it, from the top of the checkout.

# install_packages NAMES...: installs those of Debian's packages that are missing.
install_packages() {
    local package missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
    for package in "$@"; do
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    if ((${#missing[@]})) && ! command -v apt-get >/dev/null; then
        echo "This is not Debian. The tests need this system's own versions of: ${missing[*]}" >&2
    elif ((${#missing[@]})); then
        echo "Installing ${missing[*]}"
        ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" apt-get install -qq --yes --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}" >/dev/null
    fi
}

# Debian keeps pip's wheel in a package that only root can install, but that anyone can download and unpack.
add_debians_pip() (
    python=$PWD/.venv/bin/python
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch"
    mkdir -p lists/partial
    apt=(apt-get -qq -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch")
    if ! { "${apt[@]}" update && "${apt[@]}" download python3-pip-whl; } >apt.log 2>&1; then
        cat apt.log >&2
        echo "This Python has no pip, and none could be fetched. Check the network, or install python3-venv." >&2
        exit 1
    fi
    dpkg-deb --extract python3-pip-whl*.deb .
    wheel=$(echo usr/share/python-wheels/pip-*.whl)
    "$python" "$wheel/pip" install --quiet --no-index "$wheel"
)

# make_venv EXTRA: installs the checkout, with that extra, into .venv. Needs no root.
make_venv() {
    local python=${PYTHON:-python3} stamp=.venv/edgekde-$1.stamp
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
        echo "edgekde needs Python 3.10 or later: install python3, or name one in PYTHON" >&2
        return 1
    fi
    if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
        echo "Making .venv"
        if "$python" -c 'import ensurepip' 2>/dev/null; then
            "$python" -m venv --clear .venv
        else
            "$python" -m venv --clear --without-pip .venv
            add_debians_pip
        fi
    fi
    if ! cmp -s pyproject.toml "$stamp"; then
        echo "Installing edgekde[$1] into .venv"
        .venv/bin/python -m pip install --quiet --disable-pip-version-check --editable ".[$1]"
        cp pyproject.toml "$stamp"
    fi
}
