load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "fabric",
    linkopts = ["-ldl"],
    visibility = ["//agent:parts"],
    deps = [
        "//agent/memory",
        "//agent/pool",
        "//core:basics",
        "//core/disk",
        "//core/plan",
        "@conda//:absl",
        "@conda//:fabric_headers",
    ],
)
