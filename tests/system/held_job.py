"""A job that runs for as long as a test wants, leaves the cores free, and has a known result."""

import json
from pathlib import Path

import numpy as np

from harness import wait_until

ROUNDS = 1000

PLUGIN = """#include <tileyard/kernel.h>
#include <unistd.h>
#include <cstdlib>
#include <string>
void count(tileyard::Tile<double> a) {
  if (access((std::string(std::getenv("HOME")) + "/hold").c_str(), F_OK) == 0) usleep(100000);
  a(0, 0) += 1;
}
TILEYARD_KERNEL(count);
"""

# Each round reads a value, so that a checkpoint never waits for more than one.
WORKFLOW = f"""
params: {{rounds: {ROUNDS}}}
arrays: {{A: {{file: start.csv, tile: 2}}}}
steps:
  - repeat: rounds
    do: ["count(A[1,1])", s = sum(A)]
    until: s >= 16 + rounds
outputs: {{A: end.csv}}
"""


def prepare(cli):
    """Writes held.yaml, which crawls until `release`."""
    (cli.cwd / "held.yaml").write_text(WORKFLOW)
    (cli.cwd / "start.csv").write_text("1,1,1,1\n" * 4)
    Path(cli.env["HOME"], "hold").touch()


def release(cli):
    Path(cli.env["HOME"], "hold").unlink()


def running(cli, *options):
    """The job's description, once it is at work."""

    def find():
        jobs = json.loads(cli("jobs", "--json", *options, check=False).stdout).get("jobs", [])
        return next((job for job in jobs if job["state"] == "running" and job["tasks"] > 0), None)

    return wait_until(find, 60)


def assert_result(cli):
    expected = np.ones((4, 4))
    expected[2, 2] += ROUNDS
    np.testing.assert_array_equal(np.loadtxt(cli.cwd / "end.csv", delimiter=","), expected)
