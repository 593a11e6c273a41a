package(default_visibility = ["//tests:__subpackages__"])

cc_library(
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
    deps = [
        "//core:cluster_directory",
        "//daemon/state",
        "@conda//:openssl",
    ],
)

cc_binary(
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
    copts = ["-O1"],
    visibility = ["//visibility:public"],
    deps = [
        ":front",
        "//core:basics",
        "//daemon/api",
        "//daemon/journal",
        "//proto:transport",
        "//third_party:absl_shim",
        "@conda//:boost_headers",
        "@conda//:cli11",
        "@conda//:grpc",
        "@conda//:spdlog",
    ],
)
