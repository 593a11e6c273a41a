cc_library(
    name = "npy_header",
    srcs = [
        "input_file.cc",
        "npy_dtype.cc",
        "npy_header.cc",
    ],
    hdrs = [
        "input_file.h",
        "matrix_header.h",
        "npy_dtype.h",
        "npy_header.h",
    ],
    visibility = ["//core:users"],
    deps = [
        "//core:basics",
        "//kernels/sdk",
        "@conda//:absl",
    ],
)

cc_library(
    name = "formats",
    hdrs = [
        "matrix_reader.h",
        "matrix_writer.h",
    ],
    visibility = ["//core:users"],
    deps = [
        ":npy_header",
        "//core/layout",
        "@conda//:absl",
    ],
)
