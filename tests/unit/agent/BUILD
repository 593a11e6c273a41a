cc_test(
    name = "agent_test",
    size = "medium",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//agent/executor",
        "//agent/files",
        "@conda//:catch2",
    ],
)
