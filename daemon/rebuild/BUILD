load("//tools:unity.bzl", "unity_library")

# Gets arrays back from their origins.

unity_library(
    name = "rebuild",
    kind = "messages",
    visibility = [
        "//daemon/api:__pkg__",
        "//daemon/cluster:__pkg__",
        "//daemon/jobs:__pkg__",
        "//daemon/recovery:__pkg__",
    ],
    deps = [
        "//core/workflow:messages",
        "//daemon/arrays",
        "//daemon/calls",
        "//daemon/durability",
        "//daemon/execution",
        "//daemon/journal",
        "//daemon/membership",
        "//daemon/memory",
        "//daemon/settings",
        "//daemon/strand",
    ],
)
