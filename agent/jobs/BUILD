load("//proto:precompiled.bzl", "PRECOMPILED")
load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "jobs",
    copts = PRECOMPILED,
    visibility = ["//agent:parts"],
    deps = [
        "//agent/checkpoint",
        "//agent/executor",
        "//agent/files",
        "//agent/survey",
        "//core:utf8",
        "//core/workflow:messages",
        "//core/workflow:program",
        "//proto:link",
        "//proto:precompiled",
        "//proto:storage_numbers",
        "@conda//:spdlog",
    ],
)
