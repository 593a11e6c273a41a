"""The factorisations and solves whose time is predicted, and one prediction of each."""

import math
from dataclasses import dataclass

GIB = 2**30
CORES = 32
GBPS = 100


@dataclass(frozen=True)
class Work:
    name: str
    step: str
    flops_per_cube: float
    structure: str = "full"

    def order(self, total_bytes):
        """Of the matrix whose stored part has that size."""
        return math.isqrt(int(total_bytes) // (8 if self.structure == "full" else 4))

    def arrays(self, n, tile=None):
        tiles = dict(tile=tile) if tile else {}
        matrix = dict(rows=n, cols=n, structure=self.structure, fill="spd") | tiles
        return dict(A=matrix) | (dict(b=dict(rows=n, fill="random") | tiles) if ", b" in self.step else {})


WORKS = {
    work.name: work
    for work in [
        Work("Cholesky", "cholesky(A, overwrite=true, check=false)", 1 / 3, "symmetric"),
        Work("solve", "solve(A, b)", 2 / 3),
        Work("QR", "qr(A, overwrite=true, check=false)", 4 / 3),
        Work("lstsq", "lstsq(A, b)", 4 / 3),
        Work("inverse", "inverse(A, overwrite=true)", 8 / 3),
        Work("eigh", "eigh(A)", 20 / 3, "symmetric"),
        Work("partial LU", "lu(A, overwrite=true, check=false, pivoting=partial)", 2 / 3),
        Work("tournament LU", "lu(A, overwrite=true, check=false, pivoting=tournament)", 2 / 3),
    ]
}


def write_flow(cli, arrays, *steps):
    def mapping(fields):
        return "{" + ", ".join(f"{key}: {value}" for key, value in fields.items()) + "}"

    sources = mapping({name: mapping(source) for name, source in arrays.items()})
    (cli.cwd / "flow.yaml").write_text(f"arrays: {sources}\nsteps: {list(steps)}\n")
    return "flow.yaml"


def default_tile(cli, n):
    """The size of the one tile that a task on a second agent must fetch."""
    flow = write_flow(cli, dict(A=dict(rows=n, cols=n, distribution="column_cyclic")), "copy(A[0,0], A[0,1])")
    estimate = cli.json("submit", flow, "--dry-run", "--agents", 2, "--core-gflops", 1)
    return math.isqrt(estimate["task_bytes"] // 8)


def predict(cli, arrays, step, *options):
    flow = write_flow(cli, arrays, f"F = {step}")
    return cli.json("submit", flow, "--dry-run", *options, timeout=3600)["prediction"]
