#!/usr/bin/env python3
"""The lowest modes of a rectangular membrane with a fixed edge, by bilinear finite elements.

    python vibration_modes.py --side 200 --modes 8

The stiffness matrix K and the mass matrix M are sparse, and the modes solve K v = ω² M v. With `sigma=0` the
cluster factors K once, by sparse Cholesky, and finds the eigenvalues nearest to zero.
"""

import argparse
import os
from typing import Any

import numpy as np
import scipy.sparse

import tileyard as ty

WIDTH, HEIGHT = 1.5, 1.0  # the speed of waves is 1


def string(nodes: int, length: float) -> tuple[Any, Any]:
    """The stiffness and the mass of a string with fixed ends, and so many nodes between them."""
    step = length / (nodes + 1)
    band = {"offsets": [-1, 0, 1], "shape": (nodes, nodes)}
    stiffness = scipy.sparse.diags_array([-1.0, 2.0, -1.0], **band) / step
    return stiffness, scipy.sparse.diags_array([1.0, 4.0, 1.0], **band) * step / 6


def membrane(side: int) -> tuple[Any, Any]:
    """K and M for side x side inner nodes."""
    (kx, mx), (ky, my) = string(side, WIDTH), string(side, HEIGHT)
    stiffness = scipy.sparse.kron(kx, my, "csr") + scipy.sparse.kron(mx, ky, "csr")
    return stiffness, scipy.sparse.kron(mx, my, "csr")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--side", type=int, default=100, help="inner nodes along each edge (default: 100)")
    parser.add_argument("--modes", type=int, default=6, help="how many (default: 6)")
    parser.add_argument("--shapes", help="a file for the modes, one in each column")
    options = parser.parse_args()
    stiffness, mass = membrane(options.side)

    # `tileyard run` names its cluster in the environment.
    with ty.connect() if "TILEYARD_CLUSTER" in os.environ else ty.local() as yard:
        squares, shapes = ty.linalg.eigsh(stiffness, options.modes, M=mass, sigma=0)
        if options.shapes:
            yard.save(options.shapes, shapes)

    waves = np.arange(1, options.modes + 1)
    exact = np.sort(np.hypot.outer(waves / WIDTH, waves / HEIGHT), axis=None) / 2
    print("mode     frequency  of the continuous membrane")
    for index, square in enumerate(squares):
        print(f"{index:4}  {np.sqrt(square) / (2 * np.pi):12.10f}  {exact[index]:.10f}")


if __name__ == "__main__":
    main()
