load("//tools:unity.bzl", "unity_test")

unity_test(
    name = "journal_test",
    size = "small",
    srcs = ["journal_test.cc"],
    kind = "messages",
    deps = [
        "//daemon/journal",
        "@conda//:catch2",
    ],
)
