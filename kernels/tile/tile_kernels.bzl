"""The target for a folder of tile kernels."""

load("//tools:unity.bzl", "unity_library")

def tile_kernels(name, deps = []):
    """All the files in a folder. Its kernels register themselves, so no list names them."""
    unity_library(
        name = name,
        # Without fused multiply-adds, every width of vector gives the same bits.
        copts = [
            "-O3",
            "-ffp-contract=off",
            "-fno-math-errno",
            "-fno-trapping-math",
        ],
        visibility = ["//kernels/tile:__subpackages__"],
        deps = deps + [
            "//kernels/sdk",
            "//kernels/tile/numbers",
            "//kernels/tile/shapes",
        ],
        alwayslink = True,
    )
