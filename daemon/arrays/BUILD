load("//tools:unity.bzl", "unity_library")

# Kept arrays: names and versions, leases, uploads and downloads.

unity_library(
    name = "arrays",
    kind = "messages",
    visibility = [
        "//daemon/api:__pkg__",
        "//daemon/cluster:__pkg__",
        "//daemon/jobs:__pkg__",
        "//daemon/rebuild:__pkg__",
        "//daemon/recovery:__pkg__",
        "//daemon/submissions:__pkg__",
    ],
    deps = [
        "//core/layout",
        "//core/signature",
        "//daemon/calls",
        "//daemon/durability",
        "//daemon/journal",
        "//daemon/membership",
        "//daemon/memory",
        "//daemon/strand",
    ],
)
