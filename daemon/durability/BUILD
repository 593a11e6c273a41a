load("//tools:unity.bzl", "unity_library")

# What is kept on disk, and when it may go: the journal's rows, the cluster's files and the origins of arrays.

unity_library(
    name = "durability",
    kind = "messages",
    visibility = [
        "//daemon/api:__pkg__",
        "//daemon/arrays:__pkg__",
        "//daemon/cluster:__pkg__",
        "//daemon/execution:__pkg__",
        "//daemon/jobs:__pkg__",
        "//daemon/membership:__pkg__",
        "//daemon/memory:__pkg__",
        "//daemon/rebuild:__pkg__",
        "//daemon/recovery:__pkg__",
        "//daemon/submissions:__pkg__",
    ],
    deps = [
        "//core:basics",
        "//daemon/calls",
        "//daemon/journal",
        "//daemon/settings",
        "//daemon/strand",
    ],
)
