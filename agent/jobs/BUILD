load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "jobs",
    kind = "messages",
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
        "//proto:storage_numbers",
        "@conda//:spdlog",
    ],
)
