load("//tools:unity.bzl", "unity_library")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//tests:__subpackages__",
])

BLAS_SOURCES = [
    "blas.cc",
    "blas_trsm.cc",
    "packed_tiles.cc",
    "strip_gemm.cc",
    "strip_gemm.h",
]

cc_library(
    name = "headers",
    hdrs = glob(
        ["*.h"],
        exclude = BLAS_SOURCES,
    ),
    deps = ["//kernels/sdk"],
)

unity_library(
    name = "blas",
    srcs = BLAS_SOURCES,
    hdrs = [],
    copts = ["-O3"],
    linkopts = ["-ldl"],
    deps = [
        ":headers",
        "@conda//:openblas",
    ],
)

unity_library(
    name = "tile",
    srcs = glob(
        ["*.cc"],
        exclude = BLAS_SOURCES,
    ),
    hdrs = [],
    # Without fused multiply-adds, every width of vector gives the same bits.
    copts = [
        "-O3",
        "-ffp-contract=off",
        "-fno-math-errno",
        "-fno-trapping-math",
    ],
    parts = 2,
    deps = [
        ":blas",
        ":headers",
    ],
    alwayslink = True,
)
