load("//tools:unity.bzl", "unity_test")

unity_test(
    name = "signature_test",
    size = "small",
    srcs = ["signature_test.cc"],
    deps = [
        "//core/signature",
        "@conda//:catch2",
    ],
)
