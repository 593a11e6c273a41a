load("//tools:unity.bzl", "unity_library")

# The agents, their streams and their epochs.

unity_library(
    name = "membership",
    kind = "messages",
    visibility = [
        "//daemon/api:__pkg__",
        "//daemon/arrays:__pkg__",
        "//daemon/cluster:__pkg__",
        "//daemon/execution:__pkg__",
        "//daemon/jobs:__pkg__",
        "//daemon/memory:__pkg__",
        "//daemon/rebuild:__pkg__",
        "//daemon/recovery:__pkg__",
        "//daemon/submissions:__pkg__",
    ],
    deps = [
        "//core:basics",
        "//core/layout",
        "//core/workflow:program",
        "//daemon/calls",
        "//daemon/durability",
        "//daemon/journal",
        "//daemon/settings",
        "//daemon/strand",
    ],
)
