load("//tools:unity.bzl", "unity_library")

# A few eigenpairs or singular triplets.
unity_library(
    name = "spectra",
    visibility = ["//kernels:__pkg__"],
    deps = [
        "//kernels:command",
        "//kernels/routines",
        "//kernels/routines/basics",
        "//kernels/routines/elements",
        "//kernels/routines/solvers/decompositions",
        "//kernels/routines/solvers/factors",
        "//kernels/routines/solvers/inputs",
        "//kernels/routines/sparse",
        "//kernels/sdk",
        "//kernels/tile",
    ],
    alwayslink = True,
)
