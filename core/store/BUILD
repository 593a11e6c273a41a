load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "store",
    visibility = ["//core:users"],
    deps = [
        "//core:basics",
        "//core/layout",
        "@conda//:absl",
        "@conda//:boost_headers",
    ],
)
