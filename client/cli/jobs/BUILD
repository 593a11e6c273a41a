load("//tools:unity.bzl", "unity_library")

# Running or sizing a workflow whose files are on this machine.
unity_library(
    name = "jobs",
    kind = "messages",
    visibility = [
        "//client/cli/commands:__pkg__",
        "//client/cli/routines:__pkg__",
    ],
    deps = [
        "//client/cli/directory",
        "//client/cli/launching",
        "//client/cli/processes",
        "//client/cli/reports",
        "//client/cli/syntax",
        "//client/cli/terminal",
        "//client/cli/traces",
        "//client/cli/transfers",
        "//core:basics",
        "//core:utf8",
        "//core/formats",
        "//core/layout",
        "//core/plan",
        "//core/workflow:download_label",
        "//core/workflow:unwritten_name",
        "//core/workflow:workflow_file",
        "//proto:api",
        "//proto:link",
        "@conda//:absl",
        "@conda//:json",
    ],
)
