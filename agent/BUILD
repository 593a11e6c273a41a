load("//proto:precompiled.bzl", "PRECOMPILED")
load("//tools:unity.bzl", "unity_binary")

package_group(
    name = "parts",
    packages = [
        "//agent/...",
        "//tests/...",
    ],
)

unity_binary(
    name = "tileyard-agent",
    copts = PRECOMPILED,
    visibility = ["//visibility:public"],
    deps = [
        "//agent/doctor",
        "//agent/jobs",
        "//agent/link",
        "//agent/simulation",
        "//core:basics",
        "//core:sha256",
        "//core/disk",
        "//kernels:builtin",
        "//proto:precompiled",
        "@conda//:cli11",
        "@conda//:openblas",
        "@conda//:spdlog",
    ],
)
