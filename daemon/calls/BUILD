# What every part needs to answer a caller: the RPC interface, errors, limits, labels and random ids.

load("//proto:precompiled.bzl", "PRECOMPILED")
load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "calls",
    copts = PRECOMPILED,
    visibility = [
        "//daemon:__pkg__",
        "//daemon/api:__pkg__",
        "//daemon/arrays:__pkg__",
        "//daemon/cluster:__pkg__",
        "//daemon/durability:__pkg__",
        "//daemon/execution:__pkg__",
        "//daemon/jobs:__pkg__",
        "//daemon/membership:__pkg__",
        "//daemon/memory:__pkg__",
        "//daemon/rebuild:__pkg__",
        "//daemon/recovery:__pkg__",
        "//daemon/submissions:__pkg__",
        "//tests/unit/daemon:__pkg__",
    ],
    deps = [
        "//core:basics",
        "//proto:precompiled",
    ],
)
