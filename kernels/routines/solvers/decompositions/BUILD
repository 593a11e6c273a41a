load("//tools:unity.bzl", "unity_library")

# All eigenpairs or singular triplets of a dense matrix, and what follows from them.
unity_library(
    name = "decompositions",
    visibility = ["//kernels:__subpackages__"],
    deps = [
        "//kernels:command",
        "//kernels/routines",
        "//kernels/routines/basics",
        "//kernels/routines/elements",
        "//kernels/routines/solvers/factors",
        "//kernels/routines/solvers/inputs",
        "//kernels/sdk",
        "//kernels/tile",
    ],
    alwayslink = True,
)
