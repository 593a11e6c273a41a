load("//tools:unity.bzl", "unity_library")

COPTS = [
    "-O3",
    "-fvisibility=hidden",
]

# The only target that links FFTW, which is under the GPL.
unity_library(
    name = "kernels",
    srcs = glob(
        ["*.cc"],
        exclude = ["fft.cc"],
    ),
    copts = COPTS,
    kind = None,
    deps = [
        "//kernels/sdk",
        "//kernels/sdk:arrays",
        "@conda//:fftw",
    ],
    alwayslink = True,
)

# Agents load it as they do any plugin.
cc_binary(
    name = "libtileyard_fft.so",
    srcs = ["fft.cc"],
    copts = COPTS,
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [":kernels"],
)

filegroup(
    name = "files",
    srcs = glob(["*"]),
    visibility = ["//:__pkg__"],
)
