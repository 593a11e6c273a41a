"""Building a plugin as a user does: with one compiler command, against the SDK alone."""

import os
import subprocess

from harness.processes import ROOT

SDK = ROOT / "kernels" / "sdk"

# By the first source's suffix: the variable that names the compiler, and its flags.
_COMPILERS = {".cc": ("CXX", ["-std=c++20"]), ".c": ("CC", []), ".f90": ("FC", ["-frecursive"])}


def compile_plugin(sources, library, extra_flags=()):
    variable, flags = _COMPILERS[sources[0].suffix.lower()]
    command = [os.environ[variable], *flags, "-O2", "-shared", "-fPIC", f"-I{SDK}", *sources, *extra_flags]
    command += os.environ.get("TILEYARD_PLUGIN_FLAG", "").split()  # a sanitizer
    # Fortran leaves its module files in the working directory.
    done = subprocess.run([*command, "-o", library], cwd=library.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return library
