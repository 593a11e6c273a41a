load("//tools:unity.bzl", "unity_library")

# What every routine uses: layouts and copies, promotion, reductions, and checks of its input.
unity_library(
    name = "basics",
    visibility = [
        "//kernels:__pkg__",
        "//kernels/routines:__subpackages__",
    ],
    deps = [
        "//core:causes",
        "//kernels/sdk",
        "//kernels/sdk:arrays",
        "//kernels/tile",
    ],
    alwayslink = True,
)
