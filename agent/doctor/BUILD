load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "doctor",
    srcs = ["doctor.cc"],
    hdrs = ["doctor.h"],
    visibility = ["//agent:parts"],
    deps = [
        "//agent/fabric",
        "//agent/memory",
        "//agent/pool",
        "//core:basics",
        "@conda//:absl",
        "@conda//:hwloc",
        "@conda//:openblas",
    ],
)
