load("//tools:unity.bzl", "unity_test")

unity_test(
    name = "workflow_test",
    size = "small",
    deps = [
        "//core/layout",
        "//core/workflow:program",
        "//core/workflow:workflow_file",
        "@conda//:absl",
        "@conda//:catch2",
    ],
)
