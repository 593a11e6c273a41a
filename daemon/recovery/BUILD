# Checkpoints, recovery, joining and draining, and the safe stop.

load("//proto:precompiled.bzl", "PRECOMPILED")
load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "recovery",
    copts = PRECOMPILED,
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
        "//proto:precompiled",
    ],
)
