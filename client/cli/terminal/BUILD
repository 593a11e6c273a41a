load("//tools:unity.bzl", "unity_library")

# What the program prints, how it fails, and how it is interrupted.
unity_library(
    name = "terminal",
    kind = "messages",
    visibility = ["//client/cli:__subpackages__"],
    deps = [
        "//client/cpp:client",
        "//core:control_characters",
        "//core:utf8",
        "@conda//:absl",
        "@conda//:json",
    ],
)
