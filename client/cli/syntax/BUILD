load("//tools:unity.bzl", "unity_library")

# Commands and options as data, and the parser and the help that read them.
unity_library(
    name = "syntax",
    kind = "messages",
    visibility = ["//client/cli:__subpackages__"],
    deps = [
        "//client/cli/terminal",
        "//core/signature",
        "//third_party:cli11",
        "@conda//:absl",
    ],
)
