load("//tools:unity.bzl", "unity_library")

# What the cluster was started with, and the warnings for its operator.

unity_library(
    name = "settings",
    kind = "messages",
    visibility = [
        "//daemon:__pkg__",
        "//daemon/cluster:__pkg__",
        "//daemon/durability:__pkg__",
        "//daemon/jobs:__pkg__",
        "//daemon/membership:__pkg__",
        "//daemon/memory:__pkg__",
        "//daemon/rebuild:__pkg__",
        "//daemon/recovery:__pkg__",
    ],
    deps = ["//daemon/strand"],
)
