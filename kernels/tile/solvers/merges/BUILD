load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# Divide and conquer, for a tridiagonal or a bidiagonal matrix.
tile_kernels(
    name = "merges",
    deps = [
        "//kernels/tile/blas",
        "//kernels/tile/lapack",
    ],
)
