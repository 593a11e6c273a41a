load("//proto:precompiled.bzl", "PRECOMPILED")
load("//tools:unity.bzl", "unity_library")

# What the program prints, how it fails, and how it is interrupted.
unity_library(
    name = "terminal",
    copts = PRECOMPILED,
    visibility = ["//client/cli:__subpackages__"],
    deps = [
        "//client/cpp:client",
        "//core:control_characters",
        "//core:utf8",
        "//proto:precompiled",
        "@conda//:absl",
        "@conda//:json",
    ],
)
