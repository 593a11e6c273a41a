load("//tools:unity.bzl", "unity_library")

# Makes all the parts and connects them.

unity_library(
    name = "cluster",
    kind = "messages",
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
    ],
)
