load("//tools:unity.bzl", "unity_library")

# Typed calls of LAPACK.
unity_library(
    name = "lapack",
    visibility = ["//kernels/tile:__subpackages__"],
    deps = [
        "//kernels/tile/blas",
        "//kernels/tile/shapes",
        "@conda//:openblas",
    ],
)
