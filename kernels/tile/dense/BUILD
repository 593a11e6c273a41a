load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# Products, triangular solves and the Cholesky factor of tiles.
tile_kernels(
    name = "dense",
    deps = [
        "//kernels/tile/blas",
    ],
)
