"""The target for a folder of tile kernels."""

load("//tools:unity.bzl", "unity_library")

def tile_kernels(name, deps = []):
    """All the files in a folder. Its kernels register themselves, so no list names them."""
    unity_library(
        name = name,
        kind = "arithmetic",
        visibility = ["//kernels/tile:__subpackages__"],
        deps = deps + [
            "//kernels/sdk",
            "//kernels/tile/numbers",
            "//kernels/tile/shapes",
        ],
        alwayslink = True,
    )
