load("//core/plan:copts.bzl", "TASK_PATH_COPTS")
load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "executor",
    copts = TASK_PATH_COPTS,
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
