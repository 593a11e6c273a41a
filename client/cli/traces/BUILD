load("//tools:unity.bzl", "unity_library")

# A traced job's timeline, and the profile, the page and the advice that are made of it.
unity_library(
    name = "traces",
    kind = "messages",
    visibility = [
        "//client/cli/commands:__pkg__",
        "//client/cli/jobs:__pkg__",
    ],
    deps = [
        "//client/cli/terminal",
        "//core:basics",
        "@conda//:absl",
    ],
)
