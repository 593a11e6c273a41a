#!/usr/bin/env python3
"""Predicts a trait from genotypes by a linear mixed model (GBLUP).

Of invented data:    python genomic_mixed_model.py
Of your own:         python genomic_mixed_model.py genotypes.npy trait.npy

The genotypes are an int8 matrix with a row for each individual. An element counts the copies of an allele, or
is -1 where that is unknown. `fit` is plain NumPy: it runs wherever its arrays are.
"""

import argparse
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tileyard as ty

HERITABILITIES = np.linspace(0.05, 0.95, 19)


def invent(individuals: int, markers: int) -> tuple[NDArray[np.int8], NDArray[np.float64]]:
    """A trait that is 60% inherited. Some markers are rare, and some are often missing."""
    rng = np.random.default_rng(1)
    genotypes = rng.binomial(2, rng.uniform(0, 0.5, markers), (individuals, markers)).astype(np.int8)
    inherited = genotypes @ rng.standard_normal(markers)
    trait = 10 + inherited / inherited.std() * 0.6**0.5 + rng.standard_normal(individuals) * 0.4**0.5
    genotypes[rng.random(genotypes.shape) < rng.exponential(0.03, markers)] = -1
    return genotypes, trait


def fit(genotypes: Any, trait: Any) -> tuple[int, float, Any]:
    """The number of markers that were used, the heritability, and each individual's breeding value."""
    called = genotypes >= 0
    frequency = np.where(called, genotypes, 0).sum(axis=0) / np.maximum(2 * called.sum(axis=0), 1)
    kept = (called.mean(axis=0) >= 0.9) & (np.minimum(frequency, 1 - frequency) >= 0.01)
    genotypes, frequency = genotypes[:, kept], frequency[kept]

    # A missing genotype gets the marker's mean, which is 0 after centring.
    standard = np.where(
        genotypes >= 0, (genotypes - 2 * frequency) / np.sqrt(2 * frequency * (1 - frequency)), 0
    )
    kinship = standard @ standard.T / standard.shape[1]

    # In the kinship's eigenvectors the covariance is diagonal, whatever the heritability.
    y = trait - trait.mean()
    values, vectors = np.linalg.eigh(kinship)
    variances = values[:, None] * HERITABILITIES + (1 - HERITABILITIES)
    misfit = len(y) * np.log(((y @ vectors)[:, None] ** 2 / variances).sum(axis=0)) + np.log(variances).sum(
        axis=0
    )
    heritability = float(HERITABILITIES[misfit.argmin()])

    covariance = heritability * kinship
    np.fill_diagonal(covariance, covariance.diagonal() + 1 - heritability)
    return standard.shape[1], heritability, heritability * (kinship @ np.linalg.solve(covariance, y))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", help="the genotypes and the trait")
    parser.add_argument("--individuals", type=int, default=1000, help="to invent (default: 1000)")
    options = parser.parse_args()
    if len(options.files) not in (0, 2):
        parser.error("give two files, or none")

    # `tileyard run` names its cluster in the environment.
    with ty.connect() if "TILEYARD_CLUSTER" in os.environ else ty.local() as yard:
        if options.files:
            genotypes, trait = map(yard.load, options.files)
        else:
            counts, measured = invent(options.individuals, 2 * options.individuals)
            genotypes, trait = yard.asarray(counts), yard.asarray(measured)
        markers, heritability, breeding_values = fit(genotypes, trait)
        print("markers", markers)
        print(f"heritability {heritability:.2f}")
        print(f"best {breeding_values.argmax()} {breeding_values.max():.10f}")


if __name__ == "__main__":
    main()
