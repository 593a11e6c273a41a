load("//tools:unity.bzl", "unity_library")

# Tables and Matrix Market files.
unity_library(
    name = "text",
    visibility = ["//core:users"],
    deps = [
        "//core:basics",
        "//core/formats:interfaces",
        "@conda//:absl",
        "@conda//:fast_float",
        "@conda//:zlib",
    ],
)
