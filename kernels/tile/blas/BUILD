load("//tools:unity.bzl", "unity_library")

# Typed calls of BLAS, and the products and solves that are faster than its own on a tile.
unity_library(
    name = "blas",
    copts = ["-O3"],
    kind = None,  # like OpenBLAS, it uses fused multiply-adds
    linkopts = ["-ldl"],
    visibility = [
        "//kernels/tile:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels/tile/numbers",
        "//kernels/tile/shapes",
        "@conda//:openblas",
    ],
)
