load("//tools:unity.bzl", "unity_library")

# Checkpoints, recovery, joining and draining, and the safe stop.

unity_library(
    name = "recovery",
    kind = "messages",
    visibility = [
        "//daemon/api:__pkg__",
        "//daemon/cluster:__pkg__",
    ],
    deps = [
        "//core:basics",
        "//core/workflow:messages",
        "//daemon/arrays",
        "//daemon/calls",
        "//daemon/durability",
        "//daemon/jobs",
        "//daemon/journal",
        "//daemon/membership",
        "//daemon/memory",
        "//daemon/rebuild",
        "//daemon/settings",
        "//daemon/strand",
        "//daemon/submissions",
    ],
)
