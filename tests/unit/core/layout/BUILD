load("//tools:unity.bzl", "unity_test")

unity_test(
    name = "layout_test",
    size = "small",
    srcs = ["layout_test.cc"],
    deps = [
        "//core:basics",
        "//core/layout",
        "@conda//:catch2",
    ],
)
