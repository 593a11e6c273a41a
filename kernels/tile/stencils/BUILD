load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# The exchange of edges between tiles, and the Gauss-Seidel sweep.
tile_kernels(name = "stencils")
