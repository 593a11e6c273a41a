load("//tools:unity.bzl", "unity_library")

# Products, Cholesky, triangular solves, stencils, and the routines that measure the runtime.
unity_library(
    name = "routines",
    visibility = [
        "//kernels:__pkg__",
        "//kernels/routines:__subpackages__",
    ],
    deps = [
        "//kernels:command",
        "//kernels/routines/basics",
        "//kernels/routines/elements",
        "//kernels/sdk",
        "//kernels/sdk:team",
        "//kernels/tile",
    ],
    alwayslink = True,
)
