"""Runs SciPy's own tests of scipy.linalg against tileyard.linalg, and counts the outcomes.

    ./dev exec python tests/system/scipy_suite.py [--all] [--json FILE] [-k EXPRESSION]

Without --all it runs those of eigh, eigvalsh, svd, svdvals, pinv, pinvh and lstsq, and fails if one of them
fails in another way than DIFFERENCES lists.

A function of scipy.linalg that a test calls goes to tileyard.linalg. Its matrices are uploaded in tiny
tiles, and its results are downloaded. Matrix constructors and LAPACK's wrappers stay SciPy's, as do SciPy's
calls to itself. A test that calls none of ours is not counted.

conda-forge's SciPy has no tests, so pip fetches the wheel of the same version once, for ~/.cache/tileyard.
"""

import argparse
import collections
import contextlib
import functools
import inspect
import json
import os
import subprocess
import sys
import tempfile
import traceback
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import scipy.stats  # before the swap, so that it binds SciPy's own functions

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "client/python"))
import tileyard as ty

FILES = ["test_basic.py", "test_decomp.py", "test_decomp_cholesky.py", "test_decomp_lu.py"]
SPECTRAL = ["eigh", "eigvalsh", "svd", "svdvals", "pinv", "pinvh", "lstsq"]
# A test is chosen if it, or its class, has one of these names.
SPECTRAL_TESTS = {
    *["TestEigh", "TestSVD_GESDD", "TestSVD_GESVD", "TestSVDVals", "test_gesdd_nan_error_message"],
    *["TestLstsq", "TestPinv", "TestPinvSymmetric", "test_auto_rcond"],
    *(f"test_{name}" for name in SPECTRAL),
}
OTHER_DECOMPOSITION_TESTS = {"TestQR"}  # the rest of test_decomp.py is about functions that we lack
KEPT_MODULES = ("_special_matrices", "blas", "lapack", "_testutils")
TILES = 3  # along the shorter side of a matrix


class MissingFunction(BaseException):
    """Not an Exception, so that no `raises` in a test takes it for success."""


@dataclass
class Failure:
    error: BaseException
    line: str  # of the test
    batch: bool  # whether our function raised it, for an operand of more than two dimensions


# Each stated difference, and how a failure shows it. All are in docs/python.md.
DIFFERENCES = {
    "no batches": lambda failure: failure.batch,
    "no such element type": lambda failure: "cannot hold elements of type" in str(failure.error),
    # These assertions come last in their tests, after those on the results.
    "NumPy arrays are never overwritten": lambda failure: (
        isinstance(failure.error, AssertionError)
        and failure.line.endswith(("!= a_inplace", "!= overwrite_a", "!= overwrite_b"))
    ),
}


def fetch_tests():
    """The folder of the tests, which is a package."""
    cache = Path.home() / ".cache/tileyard"
    folder = cache / f"scipy-tests-{scipy.__version__}" / "scipy_linalg_tests"
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as name:
        work = Path(name)
        subprocess.run([sys.executable, "-m", "venv", work / "venv"], check=True)
        download = ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--dest", work]
        subprocess.run([work / "venv/bin/pip", *download, f"scipy=={scipy.__version__}"], check=True)
        with zipfile.ZipFile(next(work.glob("*.whl"))) as wheel:
            wheel.extractall(work, [f"scipy/linalg/tests/{file}" for file in ["__init__.py", *FILES]])
        with contextlib.suppress(OSError):  # another run was first
            (work / "scipy/linalg/tests").rename(folder)
    return folder


class Substitutes:
    """Puts our functions in the place of SciPy's, and remembers the current test's calls."""

    def __init__(self, yard):
        self.yard = yard
        self.called = []
        self.batch_errors = []

    def install(self, names):
        for name in names:
            original = getattr(scipy.linalg, name, None)
            if inspect.isroutine(original) and not (original.__module__ or "").endswith(KEPT_MODULES):
                setattr(scipy.linalg, name, self._substitute(name, original))

    def _substitute(self, name, original):
        @functools.wraps(original)
        def function(*args, **options):
            caller = sys._getframe(1).f_globals.get("__name__", "")
            if caller.startswith("scipy.") and not caller.endswith("_testutils"):
                return original(*args, **options)
            self.called.append(name)
            if name not in ty.linalg.__all__:
                raise MissingFunction(name)
            given = [*args, *options.values()]
            options |= {key: self._upload(options[key]) for key in options.keys() & {"a", "b"}}
            try:
                return self._download(getattr(ty.linalg, name)(*map(self._upload, args), **options))
            except Exception as error:
                flat = [x for each in given for x in (each if isinstance(each, tuple) else [each])]
                if any(getattr(x, "ndim", 0) > 2 for x in flat):
                    self.batch_errors.append(error)
                raise

        return function

    def _upload(self, value):
        """What cannot be uploaded is left for our function to refuse."""
        with contextlib.suppress(TypeError, ValueError):
            if isinstance(value, list | np.ndarray) and np.ndim(value) == 2:
                shape = np.shape(value)
                return self.yard.asarray(value, tile=max(2, -(-min(shape) // TILES), max(shape) // 10))
        return value

    def _download(self, value):
        if isinstance(value, ty.Array):
            return value.to_numpy()
        return tuple(map(self._download, value)) if isinstance(value, tuple) else value


class Tally:
    """The pytest plugin that chooses the tests and records their outcomes."""

    def __init__(self, substitutes, everything):
        self.substitutes, self.everything = substitutes, everything
        self.rows = []

    def _is_wanted(self, item):
        if item.get_closest_marker("slow") or item.get_closest_marker("xslow"):
            return False
        names = {item.originalname, item.cls.__name__ if item.cls else ""}
        if names & SPECTRAL_TESTS:
            # We ignore overwrite_b, so its values would only repeat some hundreds of tests.
            parameters = item.callspec.params if hasattr(item, "callspec") else {}
            return self.everything or not parameters.get("overwrite_b_kw")
        return self.everything and (item.path.name != "test_decomp.py" or names & OTHER_DECOMPOSITION_TESTS)

    def pytest_collection_modifyitems(self, items):
        items[:] = filter(self._is_wanted, items)
        # Some tests loop over these types, and would end at longdouble with the later checks unmade.
        for module in {item.module for item in items if item.path.name == "test_basic.py"}:
            module.REAL_DTYPES, module.COMPLEX_DTYPES = (
                (np.float32, np.float64),
                (np.complex64, np.complex128),
            )

    def pytest_runtest_setup(self):
        self.substitutes.called.clear()
        self.substitutes.batch_errors.clear()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item, call):
        if call.when != "call":
            return
        error = call.excinfo and call.excinfo.value
        call.excinfo = None  # pytest need not format it
        skipped = isinstance(error, pytest.skip.Exception | pytest.xfail.Exception)
        if not self.substitutes.called or skipped or item.get_closest_marker("xfail"):
            return
        row = {"test": item.nodeid, "function": self.substitutes.called[0], "outcome": "passed"}
        if isinstance(error, MissingFunction):
            row |= {"function": str(error), "outcome": "missing function"}
        elif error is not None:
            frames = traceback.extract_tb(error.__traceback__)
            line = [frame.line for frame in frames if frame.filename == str(item.path)][-1]
            failure = Failure(error, line, error in self.substitutes.batch_errors)
            row["outcome"] = next((name for name, shows in DIFFERENCES.items() if shows(failure)), "failed")
            row["error"] = f"{line}: {type(error).__name__}: {' '.join(str(error).split())[:300]}"
        self.rows.append(row)


def report(rows):
    failed = {row["test"].partition("[")[0]: row for row in rows if row["outcome"] == "failed"}
    for row in failed.values():
        print(f"{row['test']}: {row['error']}")
    counts = collections.defaultdict(collections.Counter)
    for row in rows:
        counts[row["function"]][row["outcome"]] += 1
    total = sum(counts.values(), collections.Counter())
    for name, count in [*sorted(counts.items()), (f"all {len(rows)}", total)]:
        print(f"{name:22}" + ", ".join(f"{number} {outcome}" for outcome, number in count.most_common()))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--all", action="store_true", help="count the other functions too, and never fail")
    parser.add_argument("--json", type=Path, help="write each test's outcome to this file")
    parser.add_argument("-k", default="", help="as in pytest")
    options = parser.parse_args()

    tests = fetch_tests()
    arguments = [str(tests / file) for file in (FILES if options.all else FILES[:2])]
    arguments += ["-k", options.k, "-qqq", "--disable-warnings", "--assert=plain", "-p", "no:cacheprovider"]
    arguments += ["-c", os.devnull, "--rootdir", str(tests), "--confcutdir", str(tests)]
    with ty.local(agents=2, cores=1, memory="256M") as yard:
        substitutes = Substitutes(yard)
        substitutes.install(scipy.linalg.__all__ if options.all else SPECTRAL)
        tally = Tally(substitutes, options.all)
        code = pytest.main(arguments, plugins=[tally])
    report(tally.rows)
    if options.json:
        options.json.write_text(json.dumps(tally.rows, indent=1))
    return int(code) or int(not options.all and any(row["outcome"] == "failed" for row in tally.rows))


if __name__ == "__main__":
    sys.exit(main())
