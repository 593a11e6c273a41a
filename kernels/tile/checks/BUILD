load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# Searches for the elements that a routine must refuse.
tile_kernels(name = "checks")
