cc_library(
    name = "layout",
    srcs = [
        "layout.cc",
        "rectangle.cc",
    ],
    hdrs = [
        "entry_sum.h",
        "layout.h",
        "rectangle.h",
    ],
    visibility = ["//core:users"],
    deps = [
        "//core:basics",
        "//kernels/sdk",
        "@conda//:absl",
    ],
)
