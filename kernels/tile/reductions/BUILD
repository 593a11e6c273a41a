load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# Sums and norms, and the steps that combine them.
tile_kernels(name = "reductions")
