load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# Scaling, adding and setting whole tiles.
tile_kernels(name = "elementwise")
