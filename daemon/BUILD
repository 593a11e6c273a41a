load("//proto:precompiled.bzl", "PRECOMPILED")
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
    copts = PRECOMPILED,
    deps = [
        "//core:cluster_directory",
        "//core:control_characters",
        "//daemon/calls",
        "//daemon/strand",
        "//proto:precompiled",
        "@conda//:openssl",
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
        "metrics_server.cc",
        "metrics_server.h",
        "server.cc",
        "server.h",
        "stop_events.cc",
        "stop_events.h",
    ],
    copts = PRECOMPILED,
    visibility = ["//visibility:public"],
    deps = [
        ":front",
        "//core:basics",
        "//daemon/api",
        "//daemon/calls",
        "//daemon/cluster",
        "//daemon/journal",
        "//daemon/settings",
        "//daemon/strand",
        "//proto:precompiled",
        "//proto:transport",
        "//third_party:absl_shim",
        "@conda//:boost_headers",
        "@conda//:cli11",
        "@conda//:grpc",
        "@conda//:spdlog",
    ],
)
