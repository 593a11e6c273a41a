load("//tools:unity.bzl", "unity_library")

# LU and QR in place, and solves with the factors.
unity_library(
    name = "factors",
    visibility = ["//kernels/routines/solvers:__subpackages__"],
    deps = [
        "//kernels/routines",
        "//kernels/routines/basics",
        "//kernels/routines/elements",
        "//kernels/routines/solvers/inputs",
        "//kernels/sdk",
        "//kernels/tile",
    ],
)
