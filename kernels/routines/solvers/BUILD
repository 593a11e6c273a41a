load("//tools:unity.bzl", "unity_library")

# The dense solvers, which factor a matrix, check the factors, and use them.
unity_library(
    name = "solvers",
    visibility = ["//kernels:__pkg__"],
    deps = [
        "//kernels:command",
        "//kernels/routines",
        "//kernels/routines/basics",
        "//kernels/routines/elements",
        "//kernels/routines/solvers/checks",
        "//kernels/routines/solvers/decompositions",
        "//kernels/routines/solvers/factors",
        "//kernels/routines/solvers/inputs",
        "//kernels/sdk",
        "//kernels/tile",
    ],
    alwayslink = True,
)
