load("//proto:precompiled.bzl", "PRECOMPILED")

cc_test(
    name = "daemon_test",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    copts = PRECOMPILED,
    deps = [
        "//daemon/api",
        "//proto:precompiled",
        "@conda//:catch2",
    ],
)
