cc_library(
    name = "signature",
    srcs = [
        "signature.cc",
        "suggestion.cc",
    ],
    hdrs = [
        "signature.h",
        "suggestion.h",
    ],
    visibility = ["//core:users"],
    deps = [
        "//kernels/sdk",
        "@conda//:absl",
    ],
)
