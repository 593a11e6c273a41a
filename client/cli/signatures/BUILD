load("//tools:unity.bzl", "unity_binary", "unity_library")

# What the command line knows of the built-in routines, taken from their registrations at build time. After a change
# to a routine's body the generated file is the same, so nothing here or above is compiled again.
unity_library(
    name = "signatures",
    srcs = ["signatures.cc"],
    hdrs = ["signatures.h"],
    kind = "messages",
    visibility = [
        "//client/cli/commands:__pkg__",
        "//client/cli/routines:__pkg__",
    ],
    deps = ["//kernels:command"],
)

# The writer is among `srcs`, since as a tool it would have all kernels compiled a second time.
genrule(
    name = "generate",
    srcs = [
        ":write_signatures",
        "//kernels/fft:libtileyard_fft.so",
    ],
    outs = ["signatures.cc"],
    cmd = "OPENBLAS_NUM_THREADS=1 $(location :write_signatures) $(location //kernels/fft:libtileyard_fft.so) >$@",
)

unity_binary(
    name = "write_signatures",
    srcs = ["write_signatures.cc"],
    kind = "messages",
    linkopts = ["-ldl"],
    deps = [
        "//core/signature",
        "//kernels:builtin",
        "//kernels:command",
        "//kernels/sdk",
        "@conda//:absl",
    ],
)
