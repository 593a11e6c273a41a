load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# Arithmetic and functions, element by element.
tile_kernels(name = "elementwise")
