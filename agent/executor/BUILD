load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "executor",
    kind = "task_path",
    visibility = ["//agent:parts"],
    deps = [
        "//agent/fabric",
        "//agent/host",
        "//agent/memory",
        "//agent/pool",
        "//agent/team",
        "//core/plan",
    ],
)
