load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "routines",
    parts = 2,
    visibility = [
        "//kernels:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core:causes",
        "//kernels:given_kernel",
        "//kernels/sdk",
        "//kernels/sdk:arrays",
        "//kernels/sdk:team",
        "//kernels/tile:headers",
    ],
    alwayslink = True,
)
