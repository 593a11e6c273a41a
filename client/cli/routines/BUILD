load("//proto:precompiled.bzl", "PRECOMPILED")
load("//tools:unity.bzl", "unity_library")

# The commands that call one routine.
unity_library(
    name = "routines",
    copts = PRECOMPILED,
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
        "//proto:precompiled",
        "@conda//:absl",
    ],
)
