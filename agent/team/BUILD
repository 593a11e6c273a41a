load("//tools:unity.bzl", "unity_library")

unity_library(
    name = "team",
    srcs = glob([
        "*.cc",
        "collectives/*.cc",
    ]),
    hdrs = glob([
        "*.h",
        "collectives/*.h",
    ]),
    visibility = ["//agent:parts"],
    deps = [
        "//agent/fabric",
        "//agent/memory",
        "//agent/pool",
        "//core:basics",
        "//core/plan",
        "//kernels/sdk:team",
        "@conda//:absl",
    ],
)
