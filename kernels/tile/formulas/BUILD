load("//tools:unity.bzl", "unity_library")

# The elementwise functions, and the kernels that evaluate formulas of them.
unity_library(
    name = "formulas",
    kind = "arithmetic",
    parts = 6,  # Highway and Boost each need a file to themselves
    visibility = ["//kernels/tile:__subpackages__"],
    deps = [
        "//kernels/sdk",
        "//kernels/tile/blas",
        "//kernels/tile/numbers",
        "//kernels/tile/shapes",
        "@conda//:boost_headers",
        "@conda//:highway",
    ],
    alwayslink = True,
)
