# shellcheck shell=bash
# Sourced by the scripts beside it, from the top of the checkout.
source tools/python.sh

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

# make_venv EXTRA: installs the checkout, with that extra, into .venv. Needs no root.
make_venv() {
    local python stamp=.venv/edgekde-$1.stamp
    if ! { is_right_python .venv/bin/python && .venv/bin/python -m pip --version >/dev/null 2>&1; }; then
        choose_python "$checkout/.venv-python" "python$python_version" python3
        echo "Making .venv"
        rm -rf .venv
        venv_with_pip "$python" .venv
    fi
    if ! cmp -s pyproject.toml "$stamp"; then
        echo "Installing edgekde[$1] into .venv"
        # To compile every module would double the time, and few of them are ever imported.
        .venv/bin/python -m pip install --quiet --disable-pip-version-check --no-compile --editable ".[$1]"
        cp pyproject.toml "$stamp"
    fi
}
