load("//tools:unity.bzl", "unity_library")

# Files of any format that appear whole or not at all.
unity_library(
    name = "output",
    visibility = ["//core:users"],
    deps = [
        "//core/disk",
        "@conda//:absl",
    ],
)
