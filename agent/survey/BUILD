load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "survey",
    visibility = ["//agent:parts"],
    deps = [
        "//agent/host",
        "//core/plan",
        "@conda//:absl",
    ],
)
