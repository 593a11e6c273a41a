load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# The tiles of compressed covariances and of their Cholesky factors.
tile_kernels(
    name = "low_rank",
    deps = [
        "//kernels/tile/blas",
        "//kernels/tile/generators",
        "//kernels/tile/lapack",
    ],
)
