load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# Tiles that are computed from their position, a seed or a set of points.
tile_kernels(
    name = "generators",
    deps = ["//kernels/tile/formulas"],
)
