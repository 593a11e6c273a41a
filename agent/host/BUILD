load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "host",
    kind = "task_path",
    linkopts = ["-ldl"],
    visibility = ["//agent:parts"],
    deps = [
        "//agent/memory",
        "//agent/pool",
        "//agent/team",
        "//core:causes",
        "//core/plan",
        "//core/signature",
        "//core/workflow:function_names",
        "//core/workflow:runtime",
        "//kernels/sdk",
    ],
)
