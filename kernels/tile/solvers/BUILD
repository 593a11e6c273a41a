package(default_visibility = [
    "//kernels:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "handles",
    hdrs = ["handles.h"],
    deps = ["//kernels/sdk"],
)

cc_library(
    name = "solvers",
    srcs = glob(["*.cc"]),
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
