load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "arrays",
    kind = "arithmetic",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels/sdk",
        "//kernels/tile/numbers",
        "//kernels/tile/shapes",
        "@conda//:highway",
    ],
    alwayslink = True,
)
