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
    kind = "messages",
    visibility = ["//visibility:public"],
    deps = [
        "//agent/doctor",
        "//agent/jobs",
        "//agent/link",
        "//agent/simulation",
        "//core:basics",
        "//core:cluster_directory",
        "//core:sha256",
        "//core:slurm_environment",
        "//core/disk",
        "//kernels:builtin",
        "//third_party:cli11",
        "@conda//:hwloc",
        "@conda//:openblas",
        "@conda//:spdlog",
    ],
)
