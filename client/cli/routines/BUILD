load("//tools:unity.bzl", "unity_library")

# The commands that call one routine.
unity_library(
    name = "routines",
    kind = "messages",
    visibility = ["//client/cli:__pkg__"],
    deps = [
        "//client/cli/jobs",
        "//client/cli/launching",
        "//client/cli/reports",
        "//client/cli/signatures",
        "//client/cli/syntax",
        "//client/cli/terminal",
        "//client/cli/transfers",
        "//core/formats",
        "//core/signature",
        "//core/workflow:function_names",
        "//kernels:command",
        "//proto:api",
        "@conda//:absl",
    ],
)
