"""The lowest modes of the 7-point Laplacian on an N x N x N grid, by SciPy's eigsh with sigma=0.

Called as: scipy_modes.py modes N COUNT. The clock covers the factorisation. With PEERS_FACTOR=symmetric,
SuperLU is told that the matrix is symmetric, which eigsh by itself does not do.
"""

import json
import os
import sys
import time

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu


def symmetric_inverse(a):
    factors = splu(a, permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return LinearOperator(a.shape, factors.solve, dtype=a.dtype)


def main(side, count):
    line = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    a = scipy.sparse.kronsum(scipy.sparse.kronsum(line, line), line).tocsc()
    start = time.perf_counter()
    inverse = symmetric_inverse(a) if os.environ.get("PEERS_FACTOR") == "symmetric" else None
    values, vectors = eigsh(a, count, sigma=0, OPinv=inverse, rng=1)
    seconds = time.perf_counter() - start
    if not np.linalg.norm(a @ vectors - vectors * values) < 1e-10:
        sys.exit("error: wrong result")
    print(json.dumps({"seconds": seconds, "per_s": 1 / seconds, "values": sorted(values)}))


if __name__ == "__main__":
    main(int(sys.argv[2]), int(sys.argv[3]))
