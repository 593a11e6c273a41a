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
        "//agent/survey",
        "@conda//:catch2",
    ],
)
