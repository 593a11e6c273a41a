load("//tools:unity.bzl", "unity_library")

# The agents' memory and disks: budgets, the tiles there, saving and loading.

unity_library(
    name = "memory",
    kind = "messages",
    visibility = [
        "//daemon/api:__pkg__",
        "//daemon/arrays:__pkg__",
        "//daemon/cluster:__pkg__",
        "//daemon/execution:__pkg__",
        "//daemon/jobs:__pkg__",
        "//daemon/rebuild:__pkg__",
        "//daemon/recovery:__pkg__",
        "//daemon/submissions:__pkg__",
    ],
    deps = [
        "//core:basics",
        "//core/layout",
        "//core/plan",
        "//core/signature",
        "//core/workflow:messages",
        "//daemon/calls",
        "//daemon/durability",
        "//daemon/journal",
        "//daemon/membership",
        "//daemon/settings",
        "//daemon/strand",
        "//proto:storage_numbers",
    ],
)
