load("//proto:precompiled.bzl", "PRECOMPILED")
load("//tools:unity.bzl", "unity_binary")

unity_binary(
    name = "tileyard",
    copts = PRECOMPILED,
    parts = 3,
    visibility = ["//visibility:public"],
    deps = [
        "//client/cpp:client",
        "//core:basics",
        "//core:cluster_directory",
        "//core:control_characters",
        "//core:sha256",
        "//core/disk",
        "//core/formats",
        "//core/formats:part_files",
        "//core/layout",
        "//core/signature",
        "//core/workflow:download_label",
        "//core/workflow:messages",
        "//core/workflow:unwritten_name",
        "//core/workflow:workflow_file",
        "//proto:link",
        "//proto:precompiled",
        "@conda//:absl",
        "@conda//:cli11",
        "@conda//:json",
    ],
)
