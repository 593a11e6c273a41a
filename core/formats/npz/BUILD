load("//tools:unity.bzl", "unity_library")

# Zip archives of .npy files.
unity_library(
    name = "npz",
    visibility = ["//core/formats:__pkg__"],
    deps = [
        "//core:basics",
        "//core/formats:interfaces",
        "//core/formats/npy",
        "@conda//:absl",
        "@conda//:zlib",
    ],
)
