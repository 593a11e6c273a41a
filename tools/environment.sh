# Sourced by ./dev: installs the environment of pixi.toml if need be, and activates it. Needs no root.
#
# The environment lives in the cache, under the manifest's hash, and not in the checkout. So all checkouts call the
# same compiler by the same path, which lets them share Bazel's disk cache. One made by `pixi install` comes first.

cache=$HOME/.cache/tileyard
manifest_hash=$(sha256sum pixi.toml | cut -c1-12)
workspace=$cache/environment-$manifest_hash
[[ ! -d .pixi/envs/default ]] || workspace=$PWD
prefix=$workspace/.pixi/envs/default
installed=$workspace/.pixi/installed-$manifest_hash

# PyPI's `pixi` is another program, so py-rattler fetches the real one from conda-forge.
install_pixi() {
  if ! python3 -m venv --clear "$cache/bootstrap"; then
    echo "./dev needs Python 3.10 or later with its venv module (on Debian, the package python3-venv)." >&2
    exit 1
  fi
  "$cache/bootstrap/bin/pip" install -q --disable-pip-version-check --only-binary :all: py-rattler==0.28.0
  "$cache/bootstrap/bin/python" - "$cache/pixi" <<'PYTHON'
import asyncio, rattler, sys

async def main():
    virtual = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["pixi=0.69"], virtual_packages=virtual)
    await rattler.install(records, sys.argv[1], show_progress=False)

asyncio.run(main())
PYTHON
}

if [[ ! -e $installed ]]; then
  mkdir -p "$cache" "$workspace"
  (
    flock 9
    [[ ! -e $installed ]] || exit 0
    echo "Installing the build environment in $workspace. This happens once."
    [[ -x $cache/pixi/bin/pixi ]] || install_pixi
    [[ $workspace == "$PWD" ]] || cp pixi.toml "$workspace"
    "$cache/pixi/bin/pixi" install --all --manifest-path "$workspace/pixi.toml"
    rm -f "$workspace"/.pixi/installed-*
    touch "$installed"
  ) 9>"$cache/lock" >&2
fi

if [[ ${CONDA_PREFIX:-} != "$prefix" ]]; then
  export CONDA_PREFIX=$prefix PATH=$prefix/bin:$PATH
  unset PYTHONHOME
  set +u
  for script in "$prefix"/etc/conda/activate.d/*.sh; do source "$script"; done
  set -u
fi
