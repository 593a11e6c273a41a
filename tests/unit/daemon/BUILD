load("//proto:precompiled.bzl", "PRECOMPILED")
load("//tools:unity.bzl", "unity_test")

unity_test(
    name = "daemon_test",
    size = "small",
    copts = PRECOMPILED,
    deps = [
        "//daemon/api",
        "//daemon/calls",
        "//daemon/cluster",
        "//proto:precompiled",
        "@conda//:catch2",
    ],
)
