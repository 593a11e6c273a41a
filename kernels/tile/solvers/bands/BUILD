load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# The reduction of a dense matrix to a band, and of a band to two diagonals, and products with their reflectors.
tile_kernels(
    name = "bands",
    deps = [
        "//kernels/tile/blas",
        "//kernels/tile/lapack",
    ],
)
