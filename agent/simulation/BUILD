load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "simulation",
    visibility = ["//agent:parts"],
    deps = [
        "//agent/host",
        "//agent/survey",
        "//core:basics",
        "//core/plan",
        "@conda//:absl",
    ],
)
