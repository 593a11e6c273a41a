load("//tools:unity.bzl", "unity_library")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//tests:__subpackages__",
])

unity_library(
    name = "sparse",
    kind = "arithmetic",
    # Without fused multiply-adds, every width of vector gives the same bits.
    linkopts = ["-ldl"],
    deps = [
        "//core:causes",
        "//kernels/tile/blas",
        "//kernels/tile/checks",
        "//kernels/tile/numbers",
        "//kernels/tile/shapes",
        "@conda//:metis",
    ],
    alwayslink = True,
)
