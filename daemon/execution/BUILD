# One job on the agents: its survey, its start, streamed tasks and steering.

load("//proto:precompiled.bzl", "PRECOMPILED")
load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "execution",
    copts = PRECOMPILED,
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
        "//proto:precompiled",
    ],
)
