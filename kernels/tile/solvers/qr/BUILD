load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# The QR factorisation of tiles, and products with its Q.
tile_kernels(
    name = "qr",
    deps = [
        "//kernels/tile/blas",
        "//kernels/tile/lapack",
    ],
)
