load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "arrays",
    copts = [
        "-O3",
        "-ffp-contract=off",
    ],
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels/sdk",
        "//kernels/tile/numbers",
        "//kernels/tile/shapes",
        "@conda//:highway",
    ],
    alwayslink = True,
)
