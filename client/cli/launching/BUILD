load("//tools:unity.bzl", "unity_library")

# Starting, supervising and stopping a cluster, and connecting to one.
unity_library(
    name = "launching",
    kind = "messages",
    visibility = [
        "//client/cli/commands:__pkg__",
        "//client/cli/jobs:__pkg__",
        "//client/cli/routines:__pkg__",
        "//client/cli/transfers:__pkg__",
    ],
    deps = [
        "//client/cli/directory",
        "//client/cli/processes",
        "//client/cli/terminal",
        "//client/cpp:client",
        "//core:cluster_directory",
        "//core:slurm_environment",
        "//core/formats",
        "@conda//:absl",
    ],
)
