load("//tools:unity.bzl", "unity_test")

unity_test(
    name = "client_test",
    size = "small",
    srcs = ["client_test.cc"],
    kind = "messages",
    deps = [
        "//client/cpp:client",
        "//proto:api_grpc",
        "//proto:transport",
        "@conda//:catch2",
    ],
)
