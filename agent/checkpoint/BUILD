load("//core/disk:rules.bzl", "stored_proto")
load("//tools:unity.bzl", "unity_library")

stored_proto(
    name = "tile_index",
    lite = True,
    deps = ["@conda//:protobuf"],
)

unity_library(
    name = "checkpoint",
    visibility = ["//agent:parts"],
    deps = [
        ":tile_index",
        "//agent/executor",
        "//agent/files",
        "//core/disk",
    ],
)
