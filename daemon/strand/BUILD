load("//tools:unity.bzl", "unity_library")

# The one lock and clock under which the daemon's state lives, and how one part of it wakes another.

unity_library(
    name = "strand",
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
        "//daemon/settings:__pkg__",
        "//daemon/submissions:__pkg__",
    ],
)
