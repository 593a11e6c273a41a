load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "files",
    visibility = ["//agent:parts"],
    deps = [
        "//agent/fabric",
        "//agent/host",
        "//core/disk",
        "//core/formats/npy",
        "//core/formats/output",
        "//core/layout",
        "@conda//:deflate",
        "@conda//:zlib",
    ],
)
