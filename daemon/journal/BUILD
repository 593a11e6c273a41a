load("//core/disk:rules.bzl", "stored_proto")
load("//tools:unity.bzl", "unity_library")

stored_proto(
    name = "records",
    deps = ["//proto:api"],
)

unity_library(
    name = "journal",
    copts = ["-O1"],
    visibility = [
        "//daemon:__subpackages__",
        "//tests:__subpackages__",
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
