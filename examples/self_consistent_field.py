#!/usr/bin/env python3
"""A self-consistent field loop for a chain of atoms, in a basis that is not orthogonal.

On a laptop:    python self_consistent_field.py
Under Slurm:    sbatch --nodes 4 --wrap 'tileyard run -- python self_consistent_field.py --atoms 40000'

The model is tight binding with one orbital an atom, whose energy rises with the atom's charge. Each round
finds the occupied orbitals in Löwdin's basis. The matrices stay in the cluster, and only vectors travel.
"""

import argparse
import os

import numpy as np
from numpy.typing import NDArray

import tileyard as ty

Vector = NDArray[np.float64]

ORBITAL_WIDTH = 0.6
HOPPING = -2.0
SITE_ENERGY = 1.0  # up on the even atoms, and down on the odd ones
REPULSION = 1.0
MIXING = 0.5
TOLERANCE = 1e-9
MOST_ROUNDS = 100


def positions(atoms: int) -> Vector:
    """Bonds are long and short in turn."""
    index = np.arange(atoms)
    return (index + 0.1 * (index % 2))[:, None]


def solve(yard: ty.Yard, atoms: int) -> tuple[Vector, Vector, int]:
    """The energies of the occupied orbitals, each atom's charge, and the number of rounds."""
    overlap = yard.pairwise(positions(atoms), kernel="squared_exponential", length=ORBITAL_WIDTH)
    overlap = overlap.copy(structure="full")

    # Löwdin's orbitals are the columns of X = S^(-1/2), the orthogonal ones that are nearest to the atoms'.
    s, u = ty.linalg.eigh(overlap)
    x = (u / np.sqrt(s)) @ u.T
    core = x @ (HOPPING * (overlap - yard.eye(atoms))) @ x
    sites = SITE_ENERGY * (-1.0) ** np.arange(atoms)

    charges = np.zeros(atoms)
    for rounds in range(1, MOST_ROUNDS + 1):
        fock = core.copy(structure="lower")
        yard.routines.add_diagonal(fock, sites + REPULSION * charges)
        # Each atom brings one electron, and an orbital takes two.
        energies, orbitals = ty.linalg.eigh(fock, subset_by_index=(0, atoms // 2 - 1))
        change = 2 * (orbitals * orbitals).sum(axis=1).to_numpy() - 1 - charges
        charges = charges + MIXING * change
        if abs(change).max() < TOLERANCE:
            return energies, charges, rounds
    raise RuntimeError(f"the charges still change after {MOST_ROUNDS} rounds")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--atoms", type=int, default=600, help="an even number (default: 600)")
    atoms = parser.parse_args().atoms
    if atoms < 2 or atoms % 2:
        parser.error("--atoms must be even, and at least 2")

    # `tileyard run` names its cluster in the environment.
    with ty.connect() if "TILEYARD_CLUSTER" in os.environ else ty.local() as yard:
        energies, charges, rounds = solve(yard, atoms)

    print(f"rounds   {rounds}")
    print(f"energy   {2 * energies.sum() / atoms:.10f}  (of the occupied orbitals, for each atom)")
    print(f"highest  {energies[-1]:.10f}  (of the occupied orbitals)")
    print(f"charge   {charges[atoms // 2]:.10f}  (excess electrons on the middle atom)")


if __name__ == "__main__":
    main()
