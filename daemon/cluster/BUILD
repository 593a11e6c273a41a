# Makes all the parts and connects them.

load("//proto:precompiled.bzl", "PRECOMPILED")
load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "cluster",
    copts = PRECOMPILED,
    visibility = [
        "//daemon:__pkg__",
        "//daemon/api:__pkg__",
        "//tests/unit/daemon:__pkg__",
    ],
    deps = [
        "//core:basics",
        "//daemon/arrays",
        "//daemon/calls",
        "//daemon/durability",
        "//daemon/execution",
        "//daemon/jobs",
        "//daemon/journal",
        "//daemon/membership",
        "//daemon/memory",
        "//daemon/rebuild",
        "//daemon/recovery",
        "//daemon/settings",
        "//daemon/strand",
        "//proto:precompiled",
    ],
)
