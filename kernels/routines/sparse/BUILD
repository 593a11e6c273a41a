load("//tools:unity.bzl", "unity_library")

# Sparse matrices, their products, and multifrontal Cholesky.
unity_library(
    name = "sparse",
    visibility = [
        "//kernels:__pkg__",
        "//kernels/routines/solvers/spectra:__pkg__",
    ],
    deps = [
        "//kernels/routines",
        "//kernels/routines/basics",
        "//kernels/routines/elements",
        "//kernels/routines/solvers/checks",
        "//kernels/routines/solvers/inputs",
        "//kernels/sdk",
        "//kernels/sdk:team",
        "//kernels/tile",
    ],
    alwayslink = True,
)
