load("//tools:unity.bzl", "unity_library")

# What every part needs to answer a caller: the RPC interface, errors, limits, labels and random ids.

unity_library(
    name = "calls",
    kind = "messages",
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
    ],
)
