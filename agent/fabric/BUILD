load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "fabric",
    srcs = [
        "endpoint.cc",
        "endpoint.h",
        "fabric.cc",
        "mailbox.cc",
        "message.h",
        "network.cc",
        "packet_ring.cc",
        "progress_thread.cc",
        "progress_thread.h",
        "provider.cc",
    ],
    hdrs = [
        "fabric.h",
        "mailbox.h",
        "network.h",
        "packet_ring.h",
        "provider.h",
    ],
    visibility = ["//agent:parts"],
    deps = [
        "//agent/memory",
        "//agent/pool",
        "//core/plan",
        "@conda//:absl",
        "@conda//:fabric",
    ],
)
