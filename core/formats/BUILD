load("//tools:unity.bzl", "unity_library")

# Reading and writing a matrix file of any format.
unity_library(
    name = "formats",
    srcs = [
        "mat_level.cc",
        "mat_level.h",
        "matrix_reader.cc",
        "matrix_writer.cc",
    ],
    hdrs = ["matrix_writer.h"],
    visibility = ["//core:users"],
    deps = [
        ":interfaces",
        "//core/formats/hdf5",
        "//core/formats/npy",
        "//core/formats/npz",
        "//core/formats/output",
        "//core/formats/text",
        "//core/layout",
    ],
)

# What each format implements, and what it may build on.
unity_library(
    name = "interfaces",
    srcs = [
        "input_file.cc",
        "matrix_path.cc",
        "member_names.cc",
    ],
    hdrs = [
        "byte_source.h",
        "encoder.h",
        "input_file.h",
        "matrix_header.h",
        "matrix_path.h",
        "matrix_reader.h",
        "member_names.h",
        "raster.h",
    ],
    visibility = [":__subpackages__"],
    deps = [
        "//core/disk",
        "//core/formats/output",
        "//core/layout",
        "//kernels/sdk",
        "@conda//:absl",
    ],
)
