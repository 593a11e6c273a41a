load("//tools:unity.bzl", "unity_library")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "handles",
    hdrs = ["handles.h"],
    deps = ["//kernels/sdk"],
)

unity_library(
    name = "solvers",
    hdrs = glob(
        ["*.h"],
        exclude = ["handles.h"],
    ),
    # Without fused multiply-adds, every width of vector gives the same bits.
    copts = [
        "-O3",
        "-ffp-contract=off",
        "-fno-math-errno",
        "-fno-trapping-math",
    ],
    deps = [
        ":handles",
        "//kernels/tile:blas",
        "//kernels/tile:headers",
        "@conda//:openblas",
    ],
    alwayslink = True,
)
