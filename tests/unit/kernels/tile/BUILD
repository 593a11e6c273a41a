load("//tools:unity.bzl", "unity_test")

unity_test(
    name = "tile_test",
    size = "medium",
    srcs = [
        "own_blas_test.cc",
        "packed_tiles_test.cc",
    ],
    deps = [
        "//kernels/tile/blas",
        "@conda//:catch2",
    ],
)
