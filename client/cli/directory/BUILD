load("//tools:unity.bzl", "unity_library")

# The cluster directory: where it is, the options that it records, and the work that it keeps.
unity_library(
    name = "directory",
    kind = "messages",
    visibility = [
        "//client/cli/commands:__pkg__",
        "//client/cli/jobs:__pkg__",
        "//client/cli/launching:__pkg__",
    ],
    deps = [
        "//client/cli/processes",
        "//client/cli/syntax",
        "//client/cli/terminal",
        "//client/cpp:client",
        "//core:basics",
        "//core:cluster_directory",
        "//core:sha256",
        "//core/disk",
        "//core/formats",
        "//proto:link",
        "@conda//:absl",
    ],
)
