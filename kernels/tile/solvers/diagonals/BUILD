load("//kernels/tile:tile_kernels.bzl", "tile_kernels")

# Work on the diagonals of matrices and their factors, such as determinants.
tile_kernels(name = "diagonals")
