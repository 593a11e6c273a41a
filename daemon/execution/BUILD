load("//tools:unity.bzl", "unity_library")

# One job on the agents: its survey, its start, streamed tasks and steering.

unity_library(
    name = "execution",
    kind = "messages",
    visibility = [
        "//daemon/api:__pkg__",
        "//daemon/cluster:__pkg__",
        "//daemon/jobs:__pkg__",
        "//daemon/rebuild:__pkg__",
        "//daemon/submissions:__pkg__",
    ],
    deps = [
        "//core/plan",
        "//daemon/calls",
        "//daemon/durability",
        "//daemon/membership",
        "//daemon/memory",
        "//daemon/strand",
    ],
)
