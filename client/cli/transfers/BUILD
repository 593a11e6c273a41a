load("//tools:unity.bzl", "unity_library")

# Operands, and moving them between files and the cluster.
unity_library(
    name = "transfers",
    kind = "messages",
    visibility = [
        "//client/cli/commands:__pkg__",
        "//client/cli/jobs:__pkg__",
        "//client/cli/routines:__pkg__",
    ],
    deps = [
        "//client/cli/launching",
        "//client/cli/reports",
        "//client/cli/syntax",
        "//client/cli/terminal",
        "//core:basics",
        "//core:utf8",
        "//core/formats",
        "//core/formats/output",
        "//core/workflow:messages",
        "//proto:api",
        "@conda//:absl",
    ],
)
