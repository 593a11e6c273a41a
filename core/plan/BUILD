load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "plan",
    kind = "task_path",
    visibility = ["//core:users"],
    deps = [
        "//core:basics",
        "//core/layout",
        "//core/store",
        "@conda//:absl",
        "@conda//:boost_headers",
    ],
)
