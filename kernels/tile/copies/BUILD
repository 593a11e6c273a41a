load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# Copies between tiles of other types, shapes and places.
tile_kernels(name = "copies")
