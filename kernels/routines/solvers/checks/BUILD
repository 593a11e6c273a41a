load("//tools:unity.bzl", "unity_library")

# Whether factors and solutions can be trusted.
unity_library(
    name = "checks",
    visibility = [
        "//kernels/routines/covariance:__pkg__",
        "//kernels/routines/solvers:__subpackages__",
        "//kernels/routines/sparse:__pkg__",
    ],
    deps = [
        "//kernels/routines",
        "//kernels/routines/basics",
        "//kernels/routines/elements",
        "//kernels/routines/solvers/factors",
        "//kernels/routines/solvers/inputs",
        "//kernels/tile",
    ],
)
