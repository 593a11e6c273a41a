load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "files",
    visibility = ["//agent:parts"],
    deps = [
        "//agent/host",
        "//core/disk",
        "//core/formats:npy_header",
        "//core/formats:part_files",
        "//core/layout",
        "@conda//:deflate",
        "@conda//:zlib",
    ],
)
