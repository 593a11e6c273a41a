# The only target that links FFTW, which is under the GPL. Agents load it as they do any plugin.
cc_binary(
    name = "libtileyard_fft.so",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    copts = [
        "-O3",
        "-fvisibility=hidden",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [
        "//kernels/sdk",
        "//kernels/sdk:arrays",
        "@conda//:fftw",
    ],
)
