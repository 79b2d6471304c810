# shellcheck shell=bash
# Finds or fetches the Python that .python-version names. Sourced by tools/venv.sh and by the installer. Needs no root.

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
python_version=$(<"$checkout/.python-version")

is_right_python() {
    [[ $("$1" --version 2>/dev/null) == "Python $python_version."* ]]
}

# choose_python FOLDER CANDIDATES...: sets $python to $PYTHON, or to the first right candidate, or to one fetched into FOLDER.
choose_python() {
    local folder=$1 fetched
    shift
    if [[ -n ${PYTHON:-} ]]; then
        python=$PYTHON
        is_right_python "$python" && return
        echo "edgekde needs Python $python_version, which $PYTHON is not. Without PYTHON set, one is found or fetched." >&2
        return 1
    fi
    fetched="$folder/cpython-$python_version.*/bin/python$python_version"
    for python in "$@" "$(compgen -G "$fetched" | head -n 1)"; do
        is_right_python "$python" && return
    done
    fetch_python "$folder"
    python=$(compgen -G "$fetched" | head -n 1)
}

# fetch_python FOLDER: Raspberry Pi OS and JetPack come with an older Python. It can run uv, which fetches a standalone one.
fetch_python() {
    echo "Fetching Python $python_version"
    venv_with_pip python3 "$1/uv"
    TMPDIR=$1/uv "$1/uv/bin/python" -m pip install --quiet --disable-pip-version-check --no-cache-dir \
        --require-hashes --only-binary :all: --requirement "$checkout/tools/locks/uv.txt"
    # The service may not write bytecode, and would compile the standard library anew in each process that it starts.
    if ! TMPDIR=$1/uv "$1/uv/bin/uv" python install --quiet --no-cache --no-bin --compile-bytecode \
        --install-dir "$1" "$python_version"; then
        echo "Python $python_version could not be fetched. Check the network, or install it and name it in PYTHON." >&2
        return 1
    fi
    rm -r "$1/uv"
}

# venv_with_pip PYTHON FOLDER
venv_with_pip() {
    if "$1" -c 'import ensurepip' 2>/dev/null; then
        "$1" -m venv "$2"
    else
        "$1" -m venv --without-pip "$2"
        add_debians_pip "$(realpath "$2")/bin/python"
    fi
}

# Debian keeps pip's wheel in a package that only root can install, but that anyone can download and unpack.
add_debians_pip() (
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
    "$1" "$wheel/pip" install --quiet --no-index "$wheel"
)
