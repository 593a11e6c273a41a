load("//tools:unity.bzl", "unity_binary")

unity_binary(
    name = "tileyard",
    srcs = ["main.cc"],
    kind = "messages",
    visibility = ["//visibility:public"],
    deps = [
        "//client/cli/commands",
        "//client/cli/processes",
        "//client/cli/reports",
        "//client/cli/routines",
        "//client/cli/syntax",
        "//client/cli/terminal",
        "//core:process_end",
    ],
)
