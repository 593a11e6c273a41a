load("//tools:unity.bzl", "unity_binary", "unity_library")

package(default_visibility = ["//tests:__subpackages__"])

unity_library(
    name = "front",
    srcs = [
        "credentials.cc",
        "directory_claim.cc",
        "endpoint.cc",
    ],
    hdrs = [
        "credentials.h",
        "directory_claim.h",
        "endpoint.h",
    ],
    kind = "messages",
    deps = [
        "//core:cluster_directory",
        "//core:control_characters",
        "//daemon/calls",
        "//daemon/strand",
        "@conda//:openssl",
    ],
)

# Optimising Boost.Beast would take longer than any other file, for a request every few seconds.
unity_library(
    name = "metrics_server",
    srcs = ["metrics_server.cc"],
    hdrs = ["metrics_server.h"],
    copts = [
        "-O0",
        "-U_FORTIFY_SOURCE",
    ],
    kind = None,
    sanitized = False,
    deps = [
        ":front",
        "@conda//:boost_headers",
    ],
)

unity_binary(
    name = "tileyard-daemon",
    srcs = [
        "cluster_disks.cc",
        "cluster_disks.h",
        "daemon.cc",
        "daemon.h",
        "entrance.cc",
        "entrance.h",
        "log.cc",
        "log.h",
        "main.cc",
        "server.cc",
        "server.h",
        "stop_events.cc",
        "stop_events.h",
    ],
    kind = "messages",
    visibility = ["//visibility:public"],
    deps = [
        ":front",
        ":metrics_server",
        "//core:basics",
        "//core:process_end",
        "//daemon/api",
        "//daemon/calls",
        "//daemon/cluster",
        "//daemon/journal",
        "//daemon/settings",
        "//daemon/strand",
        "//proto:transport",
        "//third_party:cli11",
        "@conda//:grpc",
        "@conda//:spdlog",
    ],
)
