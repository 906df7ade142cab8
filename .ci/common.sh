# What the scripts in this folder share. They source it.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Environments are slow to make. FULLROBIN_ENVIRONMENTS names a folder that keeps them from run to run.
environments=${FULLROBIN_ENVIRONMENTS:-$scratch}

# Installs those of these Debian packages that are missing.
need() {
    local package missing=() as_root=()
    for package; do
        [ "$(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} != 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# from_conda FOLDER ARGUMENTS...: makes an environment of conda-forge's packages, unless it is there.
from_conda() {
    [ ! -s "$1/conda-meta/history" ] || return 0
    command -v micromamba >/dev/null || { echo "This step needs micromamba on the PATH." >&2; return 1; }
    micromamba create -q -y -c conda-forge -p "$@"
}

# install_fullrobin OPTIONS...: this checkout and what pyproject.toml says it needs, where uv's options say.
install_fullrobin() {
    .venv/bin/python -m pip install -q uv
    # By way of a source distribution, so that nothing is left over from an earlier build.
    .venv/bin/uv build -q --python .venv/bin/python --out-dir "$scratch/dist"
    .venv/bin/uv pip install -q --python .venv/bin/python --only-binary :all: --link-mode copy "$@" \
        --reinstall-package fullrobin -r pyproject.toml "$scratch"/dist/*.whl
}

# Compares the Python that this program starts with the one in .venv.
compare_with() {
    FULLROBIN_OTHER_PYTHON=$1 .venv/bin/pytest -n0 -q --timeout=1800 --durations=5 tests/platforms "${@:2}"
}
