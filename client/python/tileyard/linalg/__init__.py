"""scipy.linalg on the cluster. Operands may be remote or NumPy arrays, and results stay remote.

Eigenvalues and singular values are the exception: they come as NumPy arrays.

Factorisations and solves wait, so that they raise where SciPy does. With `wait=False` they return at once,
and whatever needs the result raises the error.
"""

from numpy.linalg import LinAlgError

from tileyard._errors import linalg_warning
from tileyard.linalg._cholesky import cho_factor, cho_solve, cholesky
from tileyard.linalg._compressed import explained_variance
from tileyard.linalg._eigh import eigh, eigvalsh
from tileyard.linalg._lstsq import lstsq
from tileyard.linalg._lu import lu, lu_factor, lu_solve
from tileyard.linalg._measures import cond, det, norm, slogdet
from tileyard.linalg._pseudoinverse import matrix_rank, pinv, pinvh
from tileyard.linalg._qr import qr, qr_multiply
from tileyard.linalg._solve import inv, solve
from tileyard.linalg._spectra import eigsh, svds
from tileyard.linalg._svd import svd, svdvals
from tileyard.linalg._triangular import solve_triangular

__all__ = [
    "LinAlgError",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "cond",
    "det",
    "eigh",
    "eigsh",
    "eigvalsh",
    "explained_variance",
    "inv",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_solve",
    "matrix_rank",
    "norm",
    "pinv",
    "pinvh",
    "qr",
    "qr_multiply",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svds",
    "svdvals",
]


def __getattr__(name: str) -> type[RuntimeWarning]:
    if name != "LinAlgWarning":
        raise AttributeError(f"module 'tileyard.linalg' has no attribute {name!r}")
    return linalg_warning()
