cc_test(
    name = "daemon_test",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    copts = ["-Og"],
    deps = [
        "//daemon/api",
        "@conda//:catch2",
    ],
)
