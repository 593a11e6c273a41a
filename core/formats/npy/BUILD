load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "npy",
    visibility = ["//core:users"],
    deps = [
        "//core:basics",
        "//core/formats:interfaces",
        "//core/layout",
        "@conda//:absl",
    ],
)
