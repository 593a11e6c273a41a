load("//tools:unity.bzl", "unity_library")

# Routines that fill, copy, rearrange, combine or sum the elements of arrays.
unity_library(
    name = "elements",
    visibility = [
        "//kernels:__pkg__",
        "//kernels/routines:__subpackages__",
    ],
    deps = [
        "//kernels:command",
        "//kernels/routines/basics",
        "//kernels/sdk",
        "//kernels/sdk:arrays",
        "//kernels/tile",
    ],
    alwayslink = True,
)
