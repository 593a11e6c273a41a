cc_test(
    name = "client_test",
    size = "small",
    srcs = ["client_test.cc"],
    deps = [
        "//client/cpp:client",
        "//proto:api_grpc",
        "//proto:transport",
        "@conda//:catch2",
    ],
)
