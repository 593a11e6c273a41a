load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "layout",
    visibility = ["//core:users"],
    deps = [
        "//core:basics",
        "//kernels/sdk",
        "@conda//:absl",
    ],
)
