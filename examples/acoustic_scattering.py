#!/usr/bin/env python3
"""Sound scattered by a soft cylinder, by boundary elements whose kernel is Python.

    python acoustic_scattering.py --panels 4000

A plane wave of wave number k meets a cylinder of radius 1, on which the pressure vanishes. The scattered wave
is a layer of sources on the boundary, whose strengths solve a dense complex system. A series gives the exact
answer.
"""

import argparse
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import hankel1, jv

import tileyard as ty

K = 3.0
LISTENERS = np.array([[3.0, 0], [0, 3], [-3, 0]])


def green(p: Any, q: Any) -> Any:
    """The wave at p of a source at q."""
    return 0.25j * hankel1(0, K * np.linalg.norm(p - q, axis=-1))


def boundary(panels: int) -> NDArray[np.float64]:
    angles = 2 * np.pi * np.arange(panels) / panels
    return np.column_stack([np.cos(angles), np.sin(angles)])


def own_influence(width: float) -> complex:
    """The weight that makes the trapezoidal rule hold for the kernel's logarithmic singularity."""
    return complex(0.25j - (np.log(K * width / (4 * np.pi)) + np.euler_gamma) / (2 * np.pi))


def scatter(yard: ty.Yard, panels: int) -> NDArray[np.complex128]:
    points = boundary(panels)
    influence: Any = yard.from_points(green, points)
    np.fill_diagonal(influence, own_influence(2 * np.pi / panels))
    strengths = ty.linalg.solve(influence, -np.exp(1j * K * points[:, 0]), overwrite_a=True)
    heard: ty.Array = yard.from_points(green, LISTENERS, points) @ strengths
    return heard.to_numpy()


def exact() -> NDArray[np.complex128]:
    n = np.arange(-30, 31)[:, None]
    radii, angles = np.hypot(*LISTENERS.T), np.arctan2(*LISTENERS.T[::-1])
    return np.asarray(
        -(1j**n * jv(n, K) / hankel1(n, K) * hankel1(n, K * radii) * np.exp(1j * n * angles)).sum(axis=0)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--panels", type=int, default=1000, help="on the boundary (default: 1000)")
    options = parser.parse_args()

    # `tileyard run` names its cluster in the environment.
    with ty.connect() if "TILEYARD_CLUSTER" in os.environ else ty.local() as yard:
        heard = scatter(yard, options.panels)
    print("listener  scattered pressure  error")
    for index, (value, error) in enumerate(zip(heard, abs(heard - exact()), strict=True)):
        print(f"{index:8}  {value:.12f}  {error:.1e}")


if __name__ == "__main__":
    main()
