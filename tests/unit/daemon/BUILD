load("//tools:unity.bzl", "unity_test")

unity_test(
    name = "daemon_test",
    size = "small",
    kind = "messages",
    deps = [
        "//daemon/api",
        "//daemon/calls",
        "//daemon/cluster",
        "@conda//:catch2",
    ],
)
