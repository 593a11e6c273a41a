load("//tools:unity.bzl", "unity_library")

package(default_visibility = ["//agent:parts"])

unity_library(
    name = "synchronisation",
    srcs = ["doorbell.cc"],
    hdrs = [
        "clock.h",
        "doorbell.h",
        "spin_lock.h",
    ],
    linkopts = ["-pthread"],
    deps = ["@conda//:absl"],
)

unity_library(
    name = "pool",
    srcs = [
        "coroutine.cc",
        "parking.cc",
        "pool.cc",
        "subtasks.cc",
        "topology.cc",
    ],
    hdrs = [
        "coroutine.h",
        "parking.h",
        "pool.h",
        "signal_stack.h",
        "subtasks.h",
        "topology.h",
        "worker.h",
    ],
    deps = [
        ":synchronisation",
        "//core:basics",
        "//kernels/sdk",
        "@conda//:absl",
        "@conda//:boost_context",
        "@conda//:hwloc",
    ],
)
