load("//proto:precompiled.bzl", "PRECOMPILED")
load("//tools:unity.bzl", "unity_library")

package(default_visibility = [
    "//daemon:__subpackages__",
    "//tests:__subpackages__",
])

unity_library(
    name = "api",
    srcs = glob(["*.cc"]) + [
        "duration.h",
        "handler.h",
        "page.h",
    ],
    hdrs = ["method.h"],
    copts = PRECOMPILED,
    deps = [
        "//daemon/state",
        "//proto:precompiled",
        "//proto:standard",
        "//proto:storage_numbers",
    ],
)
