load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "memory",
    visibility = ["//agent:parts"],
    deps = [
        "//core:basics",
        "//core:slurm_environment",
        "//core/layout",
        "//core/plan",
        "@conda//:absl",
    ],
)
