load("//tools:unity.bzl", "unity_test")

unity_test(
    name = "formats_test",
    size = "medium",
    deps = [
        "//core/formats",
        "//core/formats/npy",
        "@conda//:catch2",
        "@conda//:zlib",
    ],
)
