#!/usr/bin/env python3
"""Principal components of a table with one sample in each row, by the singular value decomposition.

Of invented data:    python principal_components.py
Of your own:         python principal_components.py samples.npy --scores scores.npy

It keeps the fewest components that explain a given share of the variance. If you know how many you want,
`ty.linalg.svds(centred, k)` finds just those.
"""

import argparse
import os

import numpy as np
from numpy.typing import NDArray

import tileyard as ty


def invent(yard: ty.Yard, samples: int = 5000, features: int = 200, factors: int = 5) -> ty.Array:
    """A few hidden factors, an offset and some noise."""
    hidden = yard.generate("normal", (samples, factors), seed=1)
    loadings = yard.generate("normal", (factors, features), seed=2)
    table: ty.Array = hidden @ loadings + 10 + 0.3 * yard.generate("normal", (samples, features), seed=3)
    return table


def analyse(table: ty.Array, share: float) -> tuple[NDArray[np.float64], ty.Array, ty.Array]:
    """Each kept component's share of the variance, the components in rows, and the samples' scores."""
    u, s, vh = ty.linalg.svd(table - table.mean(axis=0), full_matrices=False)
    shares = s**2 / np.sum(s**2)
    k = min(int(np.searchsorted(np.cumsum(shares), share)) + 1, len(s))
    return shares[:k], vh[:k], u[:, :k] * s[:k]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", nargs="?", help="a file that the cluster can read")
    parser.add_argument("--share", type=float, default=0.95, help="of the variance (default: 0.95)")
    parser.add_argument("--scores", help="a file for the samples' coordinates along the components")
    options = parser.parse_args()

    # `tileyard run` names its cluster in the environment.
    with ty.connect() if "TILEYARD_CLUSTER" in os.environ else ty.local() as yard:
        table = yard.load(options.table) if options.table else invent(yard)
        shares, components, scores = analyse(table, options.share)
        heaviest = abs(components).to_numpy().argmax(axis=1)
        if options.scores:
            yard.save(options.scores, scores)

    print("component  share of the variance  heaviest feature")
    for index, (share, feature) in enumerate(zip(shares, heaviest, strict=True)):
        print(f"{index:9}  {share:21.10f}  {feature:16}")


if __name__ == "__main__":
    main()
