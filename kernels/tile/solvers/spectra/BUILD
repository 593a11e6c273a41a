load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# The steps of the subspace methods for eigenvalues and singular values.
tile_kernels(
    name = "spectra",
    deps = [
        "//kernels/tile/blas",
        "//kernels/tile/lapack",
    ],
)
