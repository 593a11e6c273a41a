load("//tools:unity.bzl", "unity_library")

# Sorting, running sums, histograms and map-reduce.
unity_library(
    name = "arrays",
    visibility = ["//kernels:__pkg__"],
    deps = [
        "//kernels:command",
        "//kernels/routines/basics",
        "//kernels/routines/elements",
        "//kernels/sdk",
        "//kernels/sdk:arrays",
        "//kernels/sdk:team",
        "//kernels/tile",
    ],
    alwayslink = True,
)
