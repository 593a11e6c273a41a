load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# Scaling, and the sizes behind condition numbers and error bounds.
tile_kernels(
    name = "conditioning",
    deps = [
        "//kernels/tile/blas",
        "//kernels/tile/lapack",
    ],
)
