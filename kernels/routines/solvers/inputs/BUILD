load("//tools:unity.bzl", "unity_library")

# A solver's operands: their layouts, their scaling and their range.
unity_library(
    name = "inputs",
    visibility = [
        "//kernels/routines/solvers:__subpackages__",
        "//kernels/routines/sparse:__pkg__",
    ],
    deps = [
        "//kernels/routines",
        "//kernels/routines/basics",
        "//kernels/routines/elements",
        "//kernels/sdk",
        "//kernels/tile",
    ],
)
