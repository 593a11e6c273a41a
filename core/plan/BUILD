load("//tools:unity.bzl", "unity_library")
load(":copts.bzl", "TASK_PATH_COPTS")

unity_library(
    name = "plan",
    copts = TASK_PATH_COPTS,
    visibility = ["//core:users"],
    deps = [
        "//core:basics",
        "//core/layout",
        "@conda//:absl",
        "@conda//:boost_headers",
    ],
)
