load("//tools:unity.bzl", "unity_library")

# All other commands.
unity_library(
    name = "commands",
    kind = "messages",
    visibility = ["//client/cli:__pkg__"],
    deps = [
        "//client/cli/directory",
        "//client/cli/jobs",
        "//client/cli/launching",
        "//client/cli/processes",
        "//client/cli/reports",
        "//client/cli/signatures",
        "//client/cli/syntax",
        "//client/cli/terminal",
        "//client/cli/traces",
        "//client/cli/transfers",
        "//client/cpp:client",
        "//core:basics",
        "//core:control_characters",
        "//core:utf8",
        "//core/disk",
        "//core/formats",
        "//core/signature",
        "//core/workflow:function_names",
        "//core/workflow:workflow_file",
        "//proto:api",
        "@conda//:absl",
    ],
)
