load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "client",
    srcs = [
        "client.cc",
        "connection.cc",
        "connection.h",
        "errors.cc",
        "lease.cc",
        "streams.cc",
        "supervision.cc",
        "watchdog.cc",
        "watchdog.h",
    ],
    hdrs = [
        "client.h",
        "errors.h",
        "lease.h",
        "supervision.h",
    ],
    kind = "messages",
    visibility = [
        "//client:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//core:cluster_directory",
        "//proto:api",
        "//proto:api_grpc",
        "//proto:transport",
        "@conda//:absl",
    ],
)
