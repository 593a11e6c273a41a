load("//tools:unity.bzl", "unity_library")

# Distances and covariances, dense or compressed, and all that works on the compressed ones.
unity_library(
    name = "covariance",
    visibility = ["//kernels:__pkg__"],
    deps = [
        "//kernels:command",
        "//kernels/routines",
        "//kernels/routines/basics",
        "//kernels/routines/elements",
        "//kernels/routines/solvers/checks",
        "//kernels/sdk",
        "//kernels/tile",
    ],
    alwayslink = True,
)
