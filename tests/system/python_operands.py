"""The ways in which a matrix reaches tileyard.linalg."""

import numpy as np

FORMS = ["numpy-float64", "remote-complex128", "view-float32", "numpy-complex64", "view-complex128"]


def placing(yard, name):
    """For one of FORMS: the function that hands an operand over, and the operand's type."""
    form, dtype = name.split("-")
    forms = {
        "numpy": lambda a: a,
        "remote": lambda a: yard.asarray(a, tile=7),
        "view": lambda a: yard.asarray(a.conj().T, tile=7).H,
    }
    return forms[form], dtype


def spoiled(a, lower):
    """Nonsense in the triangle that must not be read."""
    return a + (np.triu if lower else np.tril)(np.ones_like(a), 1 if lower else -1)
