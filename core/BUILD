load("//tools:unity.bzl", "unity_library")

package_group(
    name = "users",
    packages = [
        "//agent/...",
        "//client/...",
        "//core/...",
        "//daemon/...",
        "//tests/...",
    ],
)

unity_library(
    name = "basics",
    srcs = ["byte_count.cc"],
    hdrs = [
        "byte_count.h",
        "check.h",
        "version.h",
    ],
    visibility = [":users"],
)

cc_library(
    name = "process_end",
    hdrs = ["process_end.h"],
    visibility = [":users"],
)

cc_library(
    name = "causes",
    hdrs = ["causes.h"],
    visibility = [
        ":users",
        "//kernels:__subpackages__",
    ],
    deps = ["//kernels/sdk"],
)

unity_library(
    name = "cluster_directory",
    srcs = ["cluster_directory.cc"],
    hdrs = ["cluster_directory.h"],
    visibility = [":users"],
    deps = ["@conda//:absl"],
)

unity_library(
    name = "control_characters",
    srcs = ["control_characters.cc"],
    hdrs = ["control_characters.h"],
    visibility = [":users"],
    deps = [
        ":utf8",
        "@conda//:absl",
    ],
)

unity_library(
    name = "utf8",
    srcs = ["utf8.cc"],
    hdrs = ["utf8.h"],
    visibility = [":users"],
    deps = ["@conda//:boost_headers"],
)

unity_library(
    name = "slurm_environment",
    srcs = ["slurm_environment.cc"],
    hdrs = ["slurm_environment.h"],
    visibility = [":users"],
    deps = ["@conda//:absl"],
)

cc_library(
    name = "sha256",
    hdrs = ["sha256.h"],
    visibility = [":users"],
    deps = [
        "@conda//:absl",
        "@conda//:openssl",
    ],
)
