"""SciPy's own tests, which scipy_suite.py runs in a process of its own, since it changes scipy.linalg."""

import json
import os
import subprocess
import sys

from harness import ROOT
from scipy_suite import SPECTRAL


def test_scipys_tests_pass_but_for_the_stated_differences(tmp_path):
    words = [sys.executable, ROOT / "tests/system/scipy_suite.py", "--json", "outcomes.json"]
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTEST_ADDOPTS": ""}
    done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = json.loads((tmp_path / "outcomes.json").read_text())
    assert {row["function"] for row in rows if row["outcome"] == "passed"} == set(SPECTRAL)
