load("//tools:unity.bzl", "unity_library")

# Arrays, jobs, clusters and versions, as text and as JSON.
unity_library(
    name = "reports",
    kind = "messages",
    visibility = [
        "//client/cli:__pkg__",
        "//client/cli/commands:__pkg__",
        "//client/cli/jobs:__pkg__",
        "//client/cli/routines:__pkg__",
        "//client/cli/transfers:__pkg__",
    ],
    deps = [
        "//client/cli/processes",
        "//client/cli/terminal",
        "//client/cpp:client",
        "//core:basics",
        "//core/formats",
        "//core/layout",
        "//proto:api",
        "@conda//:absl",
        "@conda//:grpc",
    ],
)
