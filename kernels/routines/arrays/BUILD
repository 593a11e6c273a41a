load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "arrays",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels:given_kernel",
        "//kernels/routines",
        "//kernels/sdk",
        "//kernels/sdk:arrays",
        "//kernels/sdk:team",
        "//kernels/tile:headers",
        "//kernels/tile/arrays",
    ],
    alwayslink = True,
)
