cc_test(
    name = "formats_test",
    size = "medium",
    srcs = [
        "fuzz_test.cc",
        "matrix_market_test.cc",
        "matrix_writer_test.cc",
        "npy_test.cc",
        "number_text_test.cc",
        "scratch_folder.cc",
        "scratch_folder.h",
        "table_test.cc",
    ],
    deps = [
        "//core/formats",
        "//core/formats:npy_header",
        "@conda//:catch2",
    ],
)
