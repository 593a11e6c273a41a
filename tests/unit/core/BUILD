load("//tools:unity.bzl", "unity_test")

unity_test(
    name = "text_test",
    srcs = ["text_test.cc"],
    deps = [
        "//core:control_characters",
        "//core:utf8",
        "@conda//:catch2",
    ],
)
