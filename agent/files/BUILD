cc_library(
    name = "files",
    srcs = [
        "data_roots.cc",
        "file_checksums.cc",
        "input_files.cc",
        "mapped_file.cc",
        "npy_files.cc",
        "npy_tiles.cc",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//agent:parts"],
    deps = [
        "//agent/host",
        "//core/disk",
        "//core/formats:npy_header",
        "//core/formats:part_files",
        "//core/layout",
        "@conda//:deflate",
        "@conda//:zlib",
    ],
)
