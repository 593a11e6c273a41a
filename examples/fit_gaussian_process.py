#!/usr/bin/env python3
"""Fits a Gaussian process with a Matérn covariance by maximum likelihood, and predicts with it.

On a laptop:    python fit_gaussian_process.py
Compressed:     python fit_gaussian_process.py --points 30000 --tol 1e-10
Under Slurm:    sbatch --nodes 4 --wrap 'tileyard run -- python fit_gaussian_process.py --points 100000'

The n x n covariance is built, factored and dropped in the cluster. Only parameters and numbers travel.
"""

import argparse
import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.optimize
from numpy.typing import NDArray

import tileyard as ty

TRUTH = {"length": 0.2, "variance": 1.5, "nugget": 0.01}
HELD_OUT = 100


# Of one set of points or between two, given length, variance and nugget.
Covariance = Callable[..., Any]


def simulate(yard: ty.Yard, covariance: Covariance, n: int) -> tuple[ty.Array, ty.Array]:
    """Points in the unit square, and one draw of the true process at them."""
    rng = np.random.default_rng(1)
    points = yard.asarray(rng.random((n, 2)))
    root = ty.linalg.cholesky(covariance(points, **TRUTH), lower=True, overwrite_a=True)
    return points, (root @ rng.standard_normal(n)).wait()


def profile(
    covariance: Covariance, x: ty.Array, y: ty.Array, length: float, ratio: float
) -> tuple[float, float]:
    """The negative log likelihood per point, less a constant, at the best variance; and that variance."""
    factor = ty.linalg.cho_factor(covariance(x, length=length, nugget=ratio), overwrite_a=True)
    variance = y @ ty.linalg.cho_solve(factor, y) / len(y)
    return (np.log(variance) + ty.linalg.slogdet(factor).logabsdet / len(y)) / 2, variance


def fit(covariance: Covariance, x: ty.Array, y: ty.Array, tol: float) -> dict[str, float]:
    def objective(logarithms: NDArray[np.float64]) -> float:
        return profile(covariance, x, y, *np.exp(logarithms))[0]

    # The nugget's lower bound keeps the covariance positive definite in floating point, and the tolerance
    # tight beside it. Truncation makes the likelihood slightly rough, so its differences need a longer step.
    bounds = np.log([(1e-3, 10), (max(1e-6, 10 * tol * len(y)), 10)])
    best = scipy.optimize.minimize(
        objective, np.log([0.1, 0.1]), bounds=bounds, options={"eps": 1e-4 if tol else 1e-6}
    )
    print(f"{len(y)} points, {best.nfev} evaluations: {best.message}")
    if np.isclose(best.x, bounds.T).any():
        print("The best fit lies on a bound of the search." + (" Try a smaller --tol." if tol else ""))
    length, ratio = np.exp(best.x)
    variance = profile(covariance, x, y, length, ratio)[1]
    return {"length": length, "variance": variance, "nugget": ratio * variance}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--points", type=int, default=2000, help="how many to fit (default: 2000)")
    parser.add_argument("--tol", type=float, help="compress the covariances, to this relative error")
    arguments = parser.parse_args()
    n, tol = arguments.points, arguments.tol

    # `tileyard run` names its cluster in the environment.
    with ty.connect() if "TILEYARD_CLUSTER" in os.environ else ty.local() as yard:
        covariance = functools.partial(yard.pairwise, kernel="matern", nu=1.5, tol=tol)
        points, values = simulate(yard, covariance, n + HELD_OUT)
        x, y = points[:n], values[:n]
        fitted = fit(covariance, x, y, tol or 0)

        weights = ty.linalg.solve(covariance(x, **fitted), y, assume_a="pos", overwrite_a=True)
        predicted = covariance(points[n:], x, length=fitted["length"], variance=fitted["variance"]) @ weights
        error = ty.linalg.norm(predicted - values[n:]) / np.sqrt(HELD_OUT)

    for name, value in fitted.items():
        print(f"{name:9}{value:.4f}  (true: {TRUTH[name]})")
    print(f"{'error':9}{error:.4f}  (root mean square at {HELD_OUT} other points)")


if __name__ == "__main__":
    main()
