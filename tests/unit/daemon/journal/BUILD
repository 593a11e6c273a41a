cc_test(
    name = "journal_test",
    size = "small",
    srcs = ["journal_test.cc"],
    copts = ["-Og"],
    deps = [
        "//daemon/journal",
        "@conda//:catch2",
    ],
)
