load("//proto:precompiled.bzl", "PRECOMPILED")

package_group(
    name = "parts",
    packages = [
        "//agent/...",
        "//tests/...",
    ],
)

cc_binary(
    name = "tileyard-agent",
    srcs = [
        "agent.cc",
        "agent.h",
        "description.cc",
        "description.h",
        "main.cc",
        "options.cc",
        "options.h",
        "plugin_copies.cc",
        "plugin_copies.h",
        "process_setup.cc",
        "process_setup.h",
        "restart.cc",
        "restart.h",
    ],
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
