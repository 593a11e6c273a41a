load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "sparse",
    visibility = [
        "//kernels:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels/routines",
        "//kernels/routines/solvers",
        "//kernels/sdk",
        "//kernels/sdk:team",
        "//kernels/tile:blas",
        "//kernels/tile:headers",
        "//kernels/tile/sparse",
    ],
    alwayslink = True,
)
