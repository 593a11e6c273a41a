load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# The LU factorisation of a panel, and its row interchanges.
tile_kernels(
    name = "lu",
    deps = [
        "//kernels/tile/blas",
        "//kernels/tile/lapack",
    ],
)
