load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "hdf5",
    linkopts = ["-ldl"],
    visibility = ["//core/formats:__pkg__"],
    deps = [
        "//core/formats:interfaces",
        "//core/formats/npy",
        "//core/formats/output",
        "@conda//:absl",
        "@conda//:hdf5_headers",
    ],
)
