load("//tools:unity.bzl", "unity_library")

# The queue, and the attempts that take each job to its result.

unity_library(
    name = "jobs",
    kind = "messages",
    visibility = [
        "//daemon/api:__pkg__",
        "//daemon/cluster:__pkg__",
        "//daemon/recovery:__pkg__",
    ],
    deps = [
        "//core:basics",
        "//core/workflow:download_label",
        "//core/workflow:messages",
        "//core/workflow:unwritten_name",
        "//daemon/arrays",
        "//daemon/calls",
        "//daemon/durability",
        "//daemon/execution",
        "//daemon/journal",
        "//daemon/membership",
        "//daemon/memory",
        "//daemon/rebuild",
        "//daemon/settings",
        "//daemon/strand",
        "//daemon/submissions",
    ],
)
