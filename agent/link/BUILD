load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "link",
    kind = "messages",
    visibility = ["//agent:parts"],
    deps = [
        "//agent/pool:synchronisation",
        "//core:cluster_directory",
        "//proto:link_grpc",
        "//proto:transport",
        "//third_party:absl_shim",
    ],
)
