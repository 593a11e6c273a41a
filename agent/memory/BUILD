load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "memory",
    visibility = ["//agent:parts"],
    deps = [
        "//agent/pool",
        "//core:basics",
        "//core:slurm_environment",
        "//core/disk",
        "//core/layout",
        "//core/plan",
        "//core/store",
        "@conda//:absl",
        "@conda//:deflate",
    ],
)
