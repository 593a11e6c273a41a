load("//tools:unity.bzl", "unity_library")

# What a job holds from its submission to its end, through all attempts.

unity_library(
    name = "submissions",
    kind = "messages",
    visibility = [
        "//daemon/api:__pkg__",
        "//daemon/jobs:__pkg__",
        "//daemon/recovery:__pkg__",
    ],
    deps = [
        "//core/disk",
        "//core/workflow:program",
        "//daemon/arrays",
        "//daemon/calls",
        "//daemon/durability",
        "//daemon/execution",
        "//daemon/membership",
        "//daemon/memory",
        "//daemon/strand",
    ],
)
