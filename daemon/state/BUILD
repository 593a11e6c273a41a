load("//proto:precompiled.bzl", "PRECOMPILED")
load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "state",
    copts = PRECOMPILED,
    parts = 2,
    visibility = [
        "//daemon:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core:basics",
        "//core/disk",
        "//core/layout",
        "//core/plan",
        "//core/signature",
        "//core/workflow:download_label",
        "//core/workflow:messages",
        "//core/workflow:program",
        "//core/workflow:unwritten_name",
        "//daemon/journal",
        "//proto:link",
        "//proto:precompiled",
        "//proto:storage_numbers",
        "@conda//:absl",
    ],
)
