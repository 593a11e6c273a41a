cc_test(
    name = "workflow_test",
    size = "small",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    deps = [
        "//core/layout",
        "//core/workflow:program",
        "//core/workflow:workflow_file",
        "@conda//:absl",
        "@conda//:catch2",
    ],
)
