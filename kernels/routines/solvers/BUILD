load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "solvers",
    parts = 3,
    visibility = [
        "//kernels:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels/routines",
        "//kernels/sdk",
        "//kernels/tile:headers",
        "//kernels/tile/solvers",
        "//kernels/tile/solvers:handles",
    ],
    alwayslink = True,
)
