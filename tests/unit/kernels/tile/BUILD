load("//tools:unity.bzl", "unity_test")

unity_test(
    name = "tile_test",
    size = "medium",
    srcs = ["packed_tiles_test.cc"],
    deps = [
        "//kernels/tile/blas",
        "@conda//:catch2",
    ],
)
