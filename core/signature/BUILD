load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "signature",
    visibility = ["//core:users"],
    deps = [
        "//kernels/sdk",
        "@conda//:absl",
    ],
)
