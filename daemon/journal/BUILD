load("//core/disk:rules.bzl", "stored_proto")
load("//tools:unity.bzl", "unity_library")

stored_proto(
    name = "records",
    deps = ["//proto:api"],
)

unity_library(
    name = "journal",
    kind = "messages",
    visibility = [
        "//daemon:__pkg__",
        "//daemon/arrays:__pkg__",
        "//daemon/cluster:__pkg__",
        "//daemon/durability:__pkg__",
        "//daemon/jobs:__pkg__",
        "//daemon/membership:__pkg__",
        "//daemon/memory:__pkg__",
        "//daemon/rebuild:__pkg__",
        "//daemon/recovery:__pkg__",
        "//tests/unit/daemon/journal:__pkg__",
    ],
    deps = [
        ":records",
        "//core:basics",
        "//core/disk",
        "//proto:link",
        "@conda//:absl",
        "@conda//:sqlite",
    ],
)
